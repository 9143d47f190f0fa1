"""Replaying a finding through a real server."""

import shlex

from fuzzcall.engines.servers.endpoint import NOT_EMITTED, ServerEndpoint
from fuzzcall.engines.traits import traits_of
from fuzzcall.trials.target import Target
from fuzzcall.trials.trial import run_earlier, run_trial
from fuzzcall.values.case import Request
from fuzzcall.values.errors import DiscardError, FuzzcallError
from fuzzcall.values.finding import Aim, Confirmation, Finding
from fuzzcall.values.reply import Reply


def server_aim(finding: Finding, spec: str | None) -> Aim:
    """The stored engine is never used, because a file may not choose a program or an address."""
    aim = finding.sample.setup.aim
    if server := spec or traits_of(finding.engine).server:
        # Other servers choose their parser themselves, or were told by the user.
        parser = finding.sample.setup.tool_parser if traits_of(finding.engine).takes_parser else None
        return Aim(engine=server, format=aim.format, model=aim.model, tool_parser=parser)
    raise FuzzcallError(
        f"fuzzcall cannot start a server for {finding.engine}. Serve the model that "
        f"`{_model_command(finding)}` writes, and pass --engine URL."
    )


def _model_command(finding: Finding) -> str:
    aim = finding.sample.setup.aim
    words = [
        "fuzzcall",
        "scripted-model",
        *(("--model", aim.model) if aim.model else ("--family", aim.format)),
    ]
    parser = traits_of(finding.engine).takes_parser and aim.tool_parser
    return shlex.join([*words, *(("--tool-parser", parser) if parser else ())])


def _serves(server: str, engine: str) -> bool:
    """A confirmation on another engine's server would confirm nothing."""
    own = traits_of(engine).server
    if traits_of(server).server:
        return server == own
    return not (own and traits_of(own).names_itself)


def confirm(target: Target, finding: Finding) -> tuple[Confirmation, Reply]:
    """Raises FuzzcallError when the server cannot be given the case, which says nothing about the finding."""
    endpoint, name, sample = target.endpoint, target.engine.name, finding.sample
    if not isinstance(endpoint, ServerEndpoint) or not _serves(name, finding.engine):
        raise FuzzcallError(
            f"{target.setup.aim.engine} is no server of {finding.engine}. "
            "Name one with --engine, or try another engine with `fuzzcall replay`."
        )
    server = f"{name} {target.engine.version}" if traits_of(name).server else target.setup.aim.engine

    def cannot(reason: object) -> FuzzcallError:
        return FuzzcallError(f"{finding.id} cannot be tried on {server}: {reason}. It is left as it was.")

    if finding.verdict.area == "prompt" and target.prompt(Request()) is None:
        raise cannot("it does not show its prompt")
    if finding.verdict.area == "grammar" and not target.engine.registry().grammars:
        raise cannot("it does not show what its grammar does")
    run_earlier(target, sample.after)
    try:
        trial = run_trial(target, sample.case)
    except DiscardError as discard:
        raise cannot(discard) from discard
    if trial.unjudged and trial.unjudged.error != NOT_EMITTED:
        raise cannot(trial.unjudged.error)
    shown = any(map(finding.verdict.same_way, trial.verdicts))
    if not shown and not trial.unjudged:
        if trial.case.delivery != sample.case.delivery:
            raise cannot("it needs several tokens in one delta, which no request can ask for")
        if finding.verdict.symptom == "superlinear":
            raise cannot("a server does not report its parser's time")
    try:
        curl = endpoint.curl(target.job(trial.case, trial.output, finding.verdict.mode))
    except DiscardError as discard:  # not even a plain script came out
        raise cannot(discard) from discard
    return Confirmation(
        server=server,
        status="confirmed" if shown else "parser-only" if trial.unjudged else "not reproduced",
        serve_command=endpoint.serve_command and f"{_model_command(finding)} && {endpoint.serve_command}",
        curl=curl,
    ), trial.replies[finding.verdict.mode]
