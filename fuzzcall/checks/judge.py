"""From replies to verdicts, each with its class."""

from collections.abc import Iterator, Mapping

from fuzzcall.checks.evidence import Asker, Evidence, Observation, Seen
from fuzzcall.checks.excuses.table import excuse_for
from fuzzcall.checks.registry import CHECKS
from fuzzcall.values.reply import Reply
from fuzzcall.values.verdict import FAILING, Mode, Verdict


def _classified(seen: Observation, verdict: Verdict) -> Verdict:
    compared = [seen.unstreamed] if verdict.compares_modes and seen.unstreamed else []
    if excuse := excuse_for(seen.evidence, verdict.symptom, [seen.reply, *compared]):
        return verdict.but(class_=excuse.class_, excuse=excuse.reason)
    of_output = verdict.area not in ("time", "prompt")
    return verdict.but(class_="robustness") if seen.evidence.deviates and of_output else verdict


def _verdicts(seen: Observation) -> Iterator[Verdict]:
    for check, outcomes in CHECKS.items():
        if seen.reply.outcome in outcomes:
            for found in check(seen):
                symptom, detail = Seen(found) if isinstance(found, str) else found
                verdict = Verdict(
                    check=check.__name__, symptom=symptom, mode=seen.mode, site=seen.reply.site, detail=detail
                )
                yield _classified(seen, verdict)


def judge(evidence: Evidence, choices: Mapping[Mode, list[Reply]], ask: Asker | None = None) -> list[Verdict]:
    """Every verdict on a case, failing ones first and then by harm."""
    whole = choices["whole"][0] if "whole" in choices else None
    observations = (
        Observation(evidence, mode, replies, whole if mode == "stream" else None, ask)
        for mode, replies in choices.items()
    )
    return ranked([verdict for seen in observations for verdict in _verdicts(seen)])


def ranked(verdicts: list[Verdict]) -> list[Verdict]:
    return sorted(verdicts, key=lambda verdict: (verdict.class_ not in FAILING, verdict.rank))
