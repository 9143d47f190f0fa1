"""Excuses for what an engine makes of malformed output."""

import json

from fuzzcall.checks.evidence import Evidence
from fuzzcall.checks.excuses.excuse import Excuse
from fuzzcall.values.reply import Reply


def _passes_on_bad_json(output_text: str, arguments: str) -> bool:
    """Whether these arguments are the model's own text, which was no JSON to begin with."""
    if not arguments.strip() or (start := output_text.find(arguments.strip())) < 0:
        return False
    try:
        json.JSONDecoder().raw_decode(output_text, start)
    except (ValueError, RecursionError):
        return True
    return False


def deviation_excuse(evidence: Evidence, reply: Reply, symptom: str) -> Excuse | None:
    """Ways of handling malformed output that engines choose on purpose."""
    if symptom == "raised":
        return Excuse("policy", "malformed output is rejected with an error")
    unreadable = [call.text for call in reply.calls if call.arguments is None]
    if symptom == "wrong_type":
        values = (value for call in reply.calls for value in (call.arguments or {}).values())
        unreadable = [value for value in values if isinstance(value, str) and value.startswith(("[", "{"))]
    passed_on = unreadable and all(_passes_on_bad_json(evidence.output.text, text) for text in unreadable)
    if symptom in ("invalid_arguments", "wrong_type") and passed_on:
        return Excuse("policy", "arguments that the model got wrong are passed on as it wrote them")
    meant = evidence.output.message.calls if evidence.output.message else ()
    declared = {tool.name for tool in evidence.case.request.tools}
    if symptom == "empty_turn" and meant and declared.isdisjoint(call.name for call in meant):
        return Excuse("policy", "a call to an undeclared tool is dropped")
    return None
