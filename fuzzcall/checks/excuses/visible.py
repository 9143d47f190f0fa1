"""Ways of handling output that deviates in which the client loses nothing in silence."""

import json

from fuzzcall.checks.compare import keeps_words, recovers, shown_text, unmatched
from fuzzcall.checks.deviation import meant_by
from fuzzcall.checks.evidence import Evidence
from fuzzcall.values.reply import Reply


def rejects(evidence: Evidence, reply: Reply) -> bool:
    return evidence.deviates and not reply.by_accident


def shows_lost_calls(evidence: Evidence, reply: Reply) -> bool:
    """Each call that is missing is in the text, beside the prose that was meant."""
    meant = meant_by(evidence)
    if not evidence.deviates or meant is None:
        return False
    beside_prose = shown_text(reply)
    for prose in (meant.reasoning, meant.content):
        beside_prose = beside_prose.replace(prose.strip(), " " * bool(prose.strip()), 1)
    missing, _ = unmatched(meant.calls, reply.calls, recovers)
    # A key is written as it is, unless it needs an escape. A value may be spelt in many ways.
    words = [word for call in missing for word in (call.name, *filter(str.isidentifier, call.arguments))]
    return all(keeps_words(word, beside_prose) for word in words)


def shows_own_markup(evidence: Evidence, reply: Reply) -> bool:
    return evidence.deviates


def _is_bad_json_of_the_model(evidence: Evidence, text: str) -> bool:
    if not text.strip() or (start := evidence.text.find(text.strip())) < 0:
        return False
    try:
        json.JSONDecoder().raw_decode(evidence.text, start)
    except (ValueError, RecursionError):
        return True
    return False


def _passes_on(evidence: Evidence, texts: list[str]) -> bool:
    return (
        evidence.deviates and bool(texts) and all(_is_bad_json_of_the_model(evidence, text) for text in texts)
    )


def passes_on_arguments(evidence: Evidence, reply: Reply) -> bool:
    return _passes_on(evidence, [call.text for call in reply.calls if call.arguments is None])


def passes_on_values(evidence: Evidence, reply: Reply) -> bool:
    values = (value for call in reply.calls for value in (call.arguments or {}).values())
    return _passes_on(evidence, [v for v in values if isinstance(v, str) and v.startswith(("[", "{"))])
