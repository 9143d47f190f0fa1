"""What a regression test asserts. The failure chooses the assertion, and a trial supplies its values."""

from fuzzcall.checks.deviation import prose_of
from fuzzcall.checks.evidence import Evidence
from fuzzcall.triage.failure import Failure
from fuzzcall.trials.trial import BOTH, Trial
from fuzzcall.values.case import Message
from fuzzcall.values.verdict import Mode, Verdict

_HELPERS = {"whole": "unstreamed()", "stream": "streamed()"}


def modes_of(verdict: Verdict) -> tuple[Mode, ...]:
    return BOTH if verdict.symptom.endswith("_disagree") else (verdict.mode,)


def _parsed(calls: str) -> str:
    return f"[(name, json.loads(arguments)) for name, arguments in {calls}]"


def _is_cut(trial: Trial) -> bool:
    return trial.output.is_cut(trial.case.delivery)


def _deviates(trial: Trial) -> bool:
    return Evidence(trial.case, trial.output).deviates


def _modes_agree(failure: Failure, expected: Message) -> list[str]:
    if failure.verdict.symptom == "calls_disagree":
        finished = f"[:{len(expected.calls)}]" if _is_cut(failure.trial) else ""
        return [
            f"stream, whole = (list(calls.values()){finished} for *_, calls in (streamed(), unstreamed()))",
            "assert [(f, json.loads(a)) for f, a in stream] == [(f, json.loads(a)) for f, a in whole]",
        ]
    text = "bool({}[1].strip())" if _deviates(failure.trial) else "[text.strip() for text in {}[:2]]"
    return [f"assert {text.format('streamed()')} == {text.format('unstreamed()')}"]


def _calls_are_right(failure: Failure, expected: Message) -> list[str]:
    meant = [(call.name, call.arguments) for call in expected.calls]
    if failure.trial.output.message is None:
        return ["assert all(isinstance(json.loads(arguments), dict) for _, arguments in calls.values())"]
    if failure.verdict.symptom == "closed_cut_call":
        cut_off = f"list(calls.values())[{len(meant)}:]"
        return [f'assert not any(arguments.rstrip().endswith("}}") for _, arguments in {cut_off})']
    if _is_cut(failure.trial):
        return [
            f"finished = list(calls.values())[:{len(meant)}]",
            f"assert {_parsed('finished')} == {meant!r}",
        ]
    if not _deviates(failure.trial):
        return [f"assert {_parsed('calls.values()')} == {meant!r}"]
    if failure.verdict.symptom == "lost_call":
        prose = len(expected.reasoning + expected.content)
        return [f"assert len(calls) == {len(meant)} or len((reasoning + content).strip()) > {prose}"]
    return [
        f"parsed, meant = {_parsed('calls.values()')}, {meant!r}",
        "assert all(parsed.count(call) <= meant.count(call) for call in parsed)  # Rejecting a call is fine.",
    ]


def _reply_is_right(failure: Failure, trial: Trial, expected: Message) -> list[str]:
    if failure.verdict.symptom == "call_index":
        return ["assert list(calls) == list(range(len(calls)))"]
    if failure.verdict.symptom == "nameless_call":
        return ["assert all(name for name, _ in calls.values())"]
    if failure.verdict.symptom == "lost_text" and (_deviates(failure.trial) or _is_cut(failure.trial)):
        words = " ".join(prose_of(Evidence(trial.case, trial.output))).split()
        return [f"assert all(word in reasoning + content for word in {words!r})"]
    if failure.verdict.symptom == "empty_turn":
        return ["assert calls or content.strip()"]
    if failure.verdict.area != "text":
        return _calls_are_right(failure, expected)
    strip = "" if failure.verdict.symptom == "edge_whitespace" else ".strip()"
    reasoning, content = (text.strip() if strip else text for text in (expected.reasoning, expected.content))
    checks = [f"assert reasoning{strip} == {reasoning!r}", f"assert content{strip} == {content!r}"]
    # A parser may hold back the end of reasoning that was cut off.
    return checks[1:] if _is_cut(failure.trial) else checks


def assertions(failure: Failure, trial: Trial) -> list[str]:
    """The lines of the test function."""
    verdict, run = failure.verdict, _HELPERS[failure.verdict.mode]
    expected = trial.output.expected(trial.case.delivery) or Message()
    if verdict.area == "time":
        alarm = 'signal.signal(signal.SIGALRM, lambda *_: sys.exit("The parser does not return."))'
        return [alarm, "signal.alarm(2)", run, "signal.alarm(0)"]
    if verdict.area == "exception":
        return [f"{run}  # It must not raise."]
    if modes_of(verdict) == BOTH:
        return _modes_agree(failure, expected)
    return [f"reasoning, content, calls = {run}", *_reply_is_right(failure, trial, expected)]
