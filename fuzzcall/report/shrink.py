"""What `fuzzcall shrink` did with one input."""

from pathlib import Path

from fuzzcall.report.describe import MODES, describe_message, describe_reply
from fuzzcall.report.privacy import SHOW, asked_to_show, at_own_terminal
from fuzzcall.report.terminal import field, show_finding
from fuzzcall.report.text import visible
from fuzzcall.shrink.minimise import Passed, Shrunk
from fuzzcall.values.base import JsonObject
from fuzzcall.values.finding import PRIVATE_TITLE, Finding
from fuzzcall.values.verdict import SYMPTOMS

_HOW_TO_ANSWER = (
    "If a reply above is wrong, save the right one in a file and pass it as --expect FILE:",
    '{"content": null, "tool_calls": [{"function": {"name": "f", "arguments": {"a": 1}}}]}',
)


def show_shrunk(shrunk: Shrunk, finding: Finding, folder: Path) -> str:
    if finding.private and not at_own_terminal():
        return show_finding(finding, folder)
    before, after = shrunk.length_before, len(finding.sample.output)
    lines = [f"Shrunk from {before:,} to {after:,} characters in {shrunk.attempts:,} attempts."]
    if shrunk.source:
        lines.append(f"The expected answer is {shrunk.source}, which the template writes as this output.")
    elif finding.sample.case.message is None:
        lines.append(
            "This failure needs no expected answer. Given one with --expect FILE, fuzzcall checks more."
        )
    return "\n".join([show_finding(finding, folder), "", *map(visible, lines)])


def _compared(passed: Passed) -> list[str]:
    splits = "one token a delta" + ", one delta, and random splits" * passed.groups_tokens
    if passed.trial.case.message is None:
        checks = "arguments against their schema, lost call markup, the protocol and the finish reason"
        return [f"the unstreamed reply with the streamed ({splits})", f"with no answer, only {checks}"]
    source = passed.source or "as it was given"
    return [f"the unstreamed reply and the streamed ({splits}) with the expected answer, {source}"]


def _excused(passed: Passed) -> list[str]:
    lines = (
        f"{each.class_}: it {SYMPTOMS[each.symptom].effect} ({each.excuse})" for each in passed.trial.verdicts
    )
    return list(dict.fromkeys(lines))


def show_passed(passed: Passed) -> str:
    setup, trial = passed.setup, passed.trial
    if passed.private and not at_own_terminal():
        return f"pass: {PRIVATE_TITLE}. What was compared is shown only at a terminal, or with {SHOW}=1."
    request = trial.case.request
    settings = request.model_dump(exclude_defaults=True, exclude={"tools", "messages"})
    asked = [f"{len(request.tools)} tool(s)", f"{len(request.messages) or 1} message(s)"]
    asked += [f"{name} {value}" for name, value in settings.items()]
    parsers = ", ".join(filter(None, (setup.tool_parser, setup.reasoning_parser))) or "its own choice"
    hints = [] if trial.case.message is not None and not passed.source else list(_HOW_TO_ANSWER)
    if not trial.output.is_cut(trial.case.delivery):
        hints.append("If the length limit cut the output, pass --cut.")
    if not request.messages:
        hints.append("If the failure needs a setting or an earlier turn, pass the whole request as --tools.")
    lines = [
        "pass: no check fails",
        *field("engine", [f"{setup.engine} {setup.version}, parser {parsers}"]),
        *field("format", [setup.format]),
        *field("request", [", ".join(asked)]),
        *field("output", [trial.output.text]),
        *field("expected", describe_message(trial.output.expected(trial.case.delivery))),
        *(
            line
            for mode, reply in trial.replies.items()
            for line in field(MODES[mode], describe_reply(reply))
        ),
        *field("compared", _compared(passed)),
        *field("excused", _excused(passed)),
        *field("next", hints),
    ]
    return visible("\n".join(lines))


def passed_json(passed: Passed) -> JsonObject:
    setup, trial = passed.setup, passed.trial
    expected = trial.output.expected(trial.case.delivery)
    target = {"engine": setup.engine, "version": setup.version, "format": setup.format}
    if passed.private and not asked_to_show():
        return target | dict.fromkeys(("expected", "replies", "compared", "excused"))
    return target | {
        "expected": expected and expected.model_dump(),
        "replies": {mode: reply.model_dump(exclude_defaults=True) for mode, reply in trial.replies.items()},
        "compared": _compared(passed),
        "excused": _excused(passed),
    }
