"""From replies to verdicts, each with its class."""

from collections.abc import Iterator, Mapping

from fuzzcall.checks.agreement import disagreement
from fuzzcall.checks.evidence import Evidence
from fuzzcall.checks.excuses.case import case_excuse
from fuzzcall.checks.excuses.deviation import deviation_excuse
from fuzzcall.checks.excuses.excuse import Excuse
from fuzzcall.checks.excuses.reading import reply_excuse
from fuzzcall.checks.replies import REPLY_CHECKS
from fuzzcall.values.exchange import FATAL
from fuzzcall.values.reply import Reply
from fuzzcall.values.verdict import FAILING, Mode, Verdict

_DELIBERATE = {
    "edge_whitespace": Excuse("policy", "whitespace at the edges of reasoning or content"),
    "unfinished_call": Excuse("policy", "a call that was cut off is returned"),
}


def _excused(verdict: Verdict, excuse: Excuse) -> Verdict:
    return verdict.but(class_=excuse.class_, excuse=excuse.reason)


def classify(evidence: Evidence, verdict: Verdict, reply: Reply | None = None) -> Verdict:
    """Give a verdict its class. `reply` is the one that it is about, unless it compares two."""
    if verdict.area == "time":
        return verdict
    if excuse := _DELIBERATE.get(verdict.symptom) or case_excuse(evidence):
        return _excused(verdict, excuse)
    if reply and (excuse := reply_excuse(evidence, reply, verdict.area)):
        return _excused(verdict, excuse)
    if evidence.output.well_formed:
        return verdict
    if reply and (excuse := deviation_excuse(evidence, reply, verdict.symptom)):
        return _excused(verdict, excuse)
    return verdict.but(class_="robustness")


def _reply_verdicts(evidence: Evidence, mode: Mode, reply: Reply) -> Iterator[Verdict]:
    if reply.outcome in FATAL:
        yield Verdict(check="terminates", symptom=reply.outcome, mode=mode, site=reply.site)
    elif reply.outcome == "raised":
        check = "expected_match" if evidence.exact else "expected_error"
        yield Verdict(check=check, symptom="raised", mode=mode, site=reply.site)
    else:
        for reply_check in REPLY_CHECKS:
            for symptom in reply_check(evidence, reply):
                yield Verdict(check=reply_check.__name__, symptom=symptom, mode=mode)


def judge(evidence: Evidence, replies: Mapping[Mode, Reply], per_token: Reply | None = None) -> list[Verdict]:
    """Every verdict on a case, failing ones first and then by harm.

    `per_token` is the same stream delivered one token at a time.
    """
    verdicts = [
        classify(evidence, verdict, reply)
        for mode, reply in replies.items()
        for verdict in _reply_verdicts(evidence, mode, reply)
    ]
    stream = replies.get("stream")
    for check, other in (("stream_equals_nonstream", replies.get("whole")), ("split_invariance", per_token)):
        # A stream that ends in an error has withdrawn whatever it sent before.
        if not (stream and other and stream.outcome == other.outcome == "answered"):
            continue
        if symptom := disagreement(evidence, stream, other):
            verdicts.append(classify(evidence, Verdict(check=check, symptom=symptom, mode="stream")))
    return ranked(verdicts)


def ranked(verdicts: list[Verdict]) -> list[Verdict]:
    return sorted(verdicts, key=lambda verdict: (verdict.class_ not in FAILING, verdict.rank))
