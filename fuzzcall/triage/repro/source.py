"""The source of a regression test: an engine's template, filled with a trial's data."""

import re
from functools import partial
from pathlib import Path
from pprint import pformat

from jinja2 import Environment, FileSystemLoader

from fuzzcall.engines import drivers
from fuzzcall.families.format import Format
from fuzzcall.triage.failure import Failure
from fuzzcall.triage.repro.assertions import assertions, modes_of
from fuzzcall.trials.trial import Trial
from fuzzcall.values.base import JsonObject
from fuzzcall.values.case import Request
from fuzzcall.values.exchange import Job
from fuzzcall.values.finding import Finding

MOST_LINES = 39
_WIDTH = 110


def _literal(wrap: bool, value: object, before: str = "") -> str:
    """Python's own spelling of plain data, in which a character that does not print is an escape."""
    if not (wrap and before):
        return before + repr(value)
    lines = pformat(value, width=_WIDTH - len(before), compact=True, sort_dicts=False)
    return before + lines.replace("\n", "\n" + " " * len(before))


def _environment(wrap: bool) -> Environment:
    loader = FileSystemLoader(Path(drivers.__file__).with_name("repros"))
    environment = Environment(loader=loader, trim_blocks=True, lstrip_blocks=True, keep_trailing_newline=True)
    environment.filters["literal"] = partial(_literal, wrap)
    return environment


_WRAPPED, _UNWRAPPED = _environment(wrap=True), _environment(wrap=False)


def _docstring(finding: Finding) -> str:
    title, setup = finding.title, finding.sample.setup
    sentence = f"{title[:1].upper()}{title[1:]} ({setup.format}, {setup.engine} {setup.version})."
    return repr(sentence)[1:-1].replace('"', r"\"")


def _deltas(trial: Trial, job: Job, stop: str) -> list[str]:
    """Their text, with the stop token."""
    output, delivery, streamed = trial.output, trial.case.delivery, job.body["stream"]
    steps = output.steps(delivery)
    if not streamed:
        tokens = range(output.arrived(delivery))
        # Joined up, the pieces of a marker would be encoded as the marker.
        steps = [range(at, at + 1) for at in tokens] if delivery.markers_as_text else [tokens]
    *earlier, last = ["".join(map(output.token_text, step)) for step in steps] or [""]
    alone = stop and streamed and not delivery.stop_with_last
    return [*earlier, last, stop] if alone else [*earlier, last + stop]


def _tokens(format: Format, trial: Trial, job: Job) -> JsonObject:
    output = trial.output
    stop = output.stop_token if job.finish == "stop" else ""
    question = job.body["messages"][0]["content"]
    request = trial.case.request
    prompt = format.prompt(Request(tools=request.tools, thinking=request.thinking)).rpartition(question)[2]
    written = prompt + output.text + stop
    added = [token for token in format.added_tokens if token in written or token in output.syntax.markers]
    return {
        "deltas": _deltas(trial, job, stop),
        "ids": job.deltas,
        "stop": stop,
        "prompt": prompt,
        "prompt_ids": format.encode(prompt)[0],
        "real_ids": format.profile.vocabulary != "stand-in",
        "special": [token for token in added if token in format.special_tokens],
        "ordinary": [token for token in added if token not in format.special_tokens],
        "tokenizer_mode": format.tokenizer_mode,
    }


def source_of(
    failure: Failure, finding: Finding, trial: Trial, settings: JsonObject, model: str | None
) -> str:
    """The failure's test, on the trial's case. With a `model`, the test loads that tokenizer."""
    target, setup, modes = failure.target, failure.target.setup, modes_of(failure.verdict)
    job = target.job(trial.case, trial.output, modes[-1])
    test = assertions(failure, trial)
    data = {
        **_tokens(target.format, trial, job),
        "docstring": _docstring(finding),
        "modules": sorted(set(re.findall(r"\b(json|signal|sys)\.(?:loads|alarm|exit)\(", "".join(test)))),
        "name": "_".join((*finding.trigger[:1], failure.verdict.symptom)),
        "modes": modes,
        "test": test,
        "request": {key: value for key, value in job.body.items() if key not in ("messages", "n", "stop")},
        "settings": settings,
        "model": model,
        "model_type": target.format.profile.model_type,
        "tool_parser": setup.tool_parser,
        "reasoning_parser": setup.reasoning_parser,
        "plugin": setup.aim.plugin,
    }
    for environment in (_WRAPPED, _UNWRAPPED):
        source = environment.get_template(f"{setup.engine}.py.jinja").render(data)
        if source.count("\n") <= MOST_LINES:
            return source
    return source.replace("\n\n\n", "\n\n")
