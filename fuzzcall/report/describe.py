"""Findings in words, for every kind of report."""

import json
import shlex
from collections.abc import Iterator
from pathlib import Path

from fuzzcall.engines.traits import traits_of
from fuzzcall.store.trust import is_harmless
from fuzzcall.values.case import Message, Tool
from fuzzcall.values.finding import Finding, Sample
from fuzzcall.values.reply import Reply
from fuzzcall.values.verdict import SYMPTOMS

MODES = {"whole": "unstreamed", "stream": "streamed"}


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _prose(turn: Message | Reply) -> list[str]:
    parts = {"reasoning": turn.reasoning, "content": turn.content}
    return [f"{name} {_json(text)}" for name, text in parts.items() if text]


def describe_message(message: Message | None) -> list[str]:
    """One line for each part."""
    if message is None:
        return ["(not known)"]
    calls = [f"call {call.name} {_json(call.arguments)}" for call in message.calls]
    return [*_prose(message), *calls] or ["(nothing)"]


def describe_reply(reply: Reply) -> list[str]:
    """Lines that equal the message's where the reply is right."""
    if reply.outcome != "answered":
        return [" ".join(filter(None, (reply.outcome, reply.error, reply.site and f"in {reply.site}")))]
    calls = [
        f"call {call.name} {call.text if call.arguments is None else _json(call.arguments)}"
        for call in reply.calls
    ]
    usual = reply.finish == ("tool_calls" if calls else "stop")
    finish = [] if usual else [f"finish_reason {reply.finish}"]
    return [*([*_prose(reply), *calls] or ["(nothing)"]), *finish, *(f"fault {f}" for f in reply.faults)]


def _describe_tool(tool: Tool) -> str:
    place = f" in the namespace {tool.namespace}" if tool.namespace else ""
    return f"{'custom ' * tool.custom}tool {tool.name}{place} {_json(tool.parameters)}"


def describe_request(sample: Sample) -> list[str]:
    """The tools, and whatever else is not the default."""
    request = sample.case.request
    tools = [_describe_tool(tool) for tool in request.tools] or ["no tools"]
    settings = request.model_dump(exclude_defaults=True, exclude={"tools"})
    return [*tools, *(f"{name} {_json(value)}" for name, value in settings.items())]


def describe_harm(sample: Sample) -> str:
    """Heads a sample that is shown after the first."""
    verdict = sample.verdict
    return f"{SYMPTOMS[verdict.symptom].effect} ({sample.setup.format}, {MODES[verdict.mode]})"


def notes(finding: Finding) -> Iterator[str]:
    """What a reader must know before passing the finding on."""
    explanation = finding.explanation
    if finding.denies_service:
        yield "This can be a denial-of-service fault: disclose it to the maintainers privately."
    if fix := finding.fix:
        remains = (
            f": it still {SYMPTOMS[fix.remains.verdict.symptom].effect} on a like case" if fix.remains else ""
        )
        yield f"{fix.word.capitalize()} on {fix.on}{remains}."
    if detail := finding.verdict.detail:
        yield f"What {finding.verdict.check} saw: {detail.rstrip('.')}."
    if finding.apis != ("chat",):
        yield f"It shows through these APIs: {', '.join(finding.apis)}."
    if finding.verdict.excuse:
        yield f"Class {finding.verdict.class_}: {finding.verdict.excuse}."
    if count := len(finding.sample.after):
        yield f"It depends on earlier requests: in a fresh worker it fails only after {count} other(s)."
    if explanation.fails_with_marker_as_text is not None:
        result = "also fails" if explanation.fails_with_marker_as_text else "passes"
        yield f"It {result} with the marker spelt in ordinary tokens."
    if explanation.parser_only:
        yield "Parser only: where the engine's grammar is on, it keeps a model from writing this output."
    if not finding.sample.setup.official_template:
        yield "The template is not the vendor's own copy."
    if finding.passes_on:
        yield f"It fails on {', '.join(finding.fails_on)} and passes on {', '.join(finding.passes_on)}."
    if confirmation := finding.confirmation:
        yield f"On {confirmation.server}: {confirmation.status}."


def stored_replay_command(finding: Finding, folder: Path) -> str:
    """For a finding that may be a stranger's. What it would have the reader run is left to fill in."""
    sample, aim = finding.sample, finding.sample.setup.aim
    blank = aim.but(
        engine=aim.engine if is_harmless(aim.engine) else "ENGINE", plugin=aim.plugin and "PLUGIN"
    )
    return replay_command(finding.but(samples=(sample.but(setup=sample.setup.but(aim=blank)),)), folder)


def confirm_command(folder: Path) -> str:
    return shlex.join(["fuzzcall", "confirm", str(folder)])


def replay_command(finding: Finding, folder: Path) -> str:
    """`folder` is the crasher's own. A stored file never chooses code to run, so the command names it."""
    aim = finding.sample.setup.aim
    words = ["fuzzcall", "replay", str(folder), "--engine", aim.engine]
    if aim.engine == finding.engine and traits_of(aim.engine).has_releases:
        words = words[:3]
    return shlex.join([*words, *(("--tool-parser-plugin", aim.plugin) if aim.plugin else ())])
