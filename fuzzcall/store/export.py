"""A finding as a fixture record of CanIToolCall's spec 0.1."""

import json
from collections.abc import Iterator
from pathlib import Path

from fuzzcall.families.catalog import load_aimed
from fuzzcall.families.conversation import QUESTION
from fuzzcall.families.format import Format
from fuzzcall.families.output import produce
from fuzzcall.families.syntax import syntax_of
from fuzzcall.store.files import dumps
from fuzzcall.store.records import Sidecar, Sidecars, sidecar_of
from fuzzcall.values.arguments import descendants
from fuzzcall.values.base import JsonObject
from fuzzcall.values.case import Delivery, Message, RawCase, Request
from fuzzcall.values.finding import Finding, Sample
from fuzzcall.values.verdict import APART, FAILING

FIXTURE = "fixture.jsonl"
NEEDS_SIDECAR = "x-needs-sidecar"
_SAME_MEANING = {"compact", "spread", "key_order"}
_NO_CALL = ["no_tool_calls", "content_passthrough", "exception"]


def _is_malformed(sample: Sample) -> bool:
    return any(edit.kind not in _SAME_MEANING for edit in sample.case.edits)


def _obstacle(sample: Sample) -> str | None:
    case, verdict, expected = sample.case, sample.verdict, sample.expected
    if verdict.class_ not in FAILING:
        return f"its class is {verdict.class_}, so no one answer is right"
    if isinstance(case, RawCase) or expected is None:
        return "its output was imported, so it has no provenance to state"
    if case.request.api != "chat" or verdict.area in APART:
        return "the spec states parses only, and this is about an API's handler, a prompt or a grammar"
    if not sample.setup.official_template:
        return "the spec takes renders of the vendor's own template only"
    format = load_aimed(sample.setup.aim)
    if format.profile.model is None:
        return "its model has no Hugging Face repo"
    if sample.output.endswith(format.stop_tokens):
        return "its output ends in a stop token"
    if not {call.name for call in expected.calls} <= {tool.name for tool in case.request.tools}:
        return "it calls a tool that is not on offer, which the spec forbids"
    # Malformed output may be recovered or rejected. The spec can only say that no call comes back.
    wrong_call = verdict.area == "call" and sample.observed.calls and len(expected.calls) <= 1
    if _is_malformed(sample) and not (wrong_call or verdict.area == "time"):
        return "its output may be recovered or rejected, and the spec cannot accept both"
    return None


def exported_sample(finding: Finding) -> Sample | None:
    """The first sample that the spec can state."""
    return next((sample for sample in finding.samples if _obstacle(sample) is None), None)


def why_no_fixture(finding: Finding) -> str | None:
    return None if exported_sample(finding) else _obstacle(finding.sample)


def _expectation(sample: Sample, message: Message, cut: bool) -> JsonObject:
    if _is_malformed(sample):
        return {"expected_error": {"reason": "The markup is malformed.", "accept": _NO_CALL}}
    if cut and not message.calls:
        return {"expected_error": {"reason": "The output is cut before any call ends.", "accept": _NO_CALL}}
    return {
        "expected": {
            "content": message.content or None,
            "reasoning_content": message.reasoning or None,
            "tool_calls": [call.model_dump() for call in message.calls],
        }
    }


def _may_need_sidecar(sample: Sample, cut: bool) -> bool:
    """Whether the failure may escape the spec's strategies and checks. Harvesting measures it."""
    request, delivery = sample.case.request, sample.case.delivery
    return bool(
        request != Request(tools=request.tools, thinking=request.thinking)
        or delivery != Delivery(cut=delivery.cut, splits=None if delivery.splits else delivery.splits)
        or sample.after
        or sample.verdict.area not in (("call",) if cut else ("call", "text", "exception"))
    )


def _tags(sample: Sample, message: Message, format: Format, cut: bool) -> Iterator[str]:
    values = [value for call in message.calls for value in descendants(call.arguments)]
    texts = [value for value in values if isinstance(value, str)]
    yield ("no-call", "single-call", "parallel-calls")[min(len(message.calls), 2)]
    facts = {
        "reasoning": message.reasoning,
        "text-before-call": message.content and message.calls,
        "empty-arguments": any(not call.arguments for call in message.calls),
        "nested-json": any(isinstance(value, dict | list) for value in values),
        "numeric-arguments": any(type(value) in (int, float) for value in values),
        "unicode": not all(text.isascii() for text in texts),
        "marker-in-arguments": any(map(syntax_of(format).markers_in, texts)),
        "multi-turn": sample.case.request.history,
        "malformed": _is_malformed(sample),
        "truncated": cut,
        "regression": True,
        "x-derived": sample.case.edits,
        "x-derived-truncation": cut,
        NEEDS_SIDECAR: _may_need_sidecar(sample, cut),
    }
    yield from (tag for tag, holds in facts.items() if holds)


def _notes(finding: Finding, sample: Sample, cut: bool) -> str:
    setup = sample.setup
    source = "the model's template" if setup.aim.model else setup.template_source
    steps = [f"Rendered with {source}"]
    steps += [f"edited ({' '.join(filter(None, (e.kind, e.marker)))})" for e in sample.case.edits]
    steps += ["cut at a token"] if cut else []
    recovery = " fuzzcall also accepts the call recovered exactly." if _is_malformed(sample) else ""
    found = f"Found by fuzzcall on {setup.engine} {setup.version}: {finding.title}."
    return f"{found} {', then '.join(steps)}.{recovery}"


def _prefilled(format: Format, request: Request) -> JsonObject:
    """The prompt's end, where it holds reasoning markup that the output relies on."""
    tail = format.prompt(request.but(history=())).rpartition(QUESTION)[2]
    for stop in format.stop_tokens:
        tail = tail.rpartition(stop)[2]
    matters = any(marker in tail for marker in syntax_of(format).reasoning_markers)
    return {"generation_prompt": tail.lstrip()} if matters else {}


def fixture_record(finding: Finding) -> JsonObject | None:
    """None when `why_no_fixture` has a reason."""
    if (sample := exported_sample(finding)) is None or (message := sample.expected) is None:
        return None
    format, case = load_aimed(sample.setup.aim), sample.case
    profile = format.profile
    output = produce(format, case)
    cut = output.is_cut(case.delivery)
    tokens = {
        "output_token_ids": output.ids[: output.arrived(case.delivery)],
        "tokenizer": {"repo": profile.model, "revision": profile.revision, "mode": format.tokenizer_mode},
    }
    return {
        "id": f"{profile.family}/{finding.id}",
        "family": profile.family,
        "models": [profile.model],
        "spec_version": "0.1",
        "provenance": {
            "kind": "template_render",
            "source_url": profile.source_url,
            "revision": profile.revision or profile.source,
            "license": profile.license,
            "generator": "fuzzcall/store/export.py",
            "template_sha256": sample.setup.template_sha256,
        },
        "tools": [tool.wire() for tool in case.request.tools],
        "raw_output": sample.output,
        **(tokens if format.real_tokenizer else {}),
        **_prefilled(format, case.request),
        "thinking": case.request.thinking,
        **_expectation(sample, message, cut),
        "tags": list(_tags(sample, message, format, cut)),
        "notes": _notes(finding, sample, cut),
    }


def sidecar_for(sample: Sample) -> Sidecar:
    return Sidecar(aim=sample.setup.aim, case=sample.case, after=sample.after)


def record_line(record: JsonObject) -> str:
    # ASCII, because some readers of JSONL also break lines at U+2028.
    return json.dumps(record) + "\n"


def sidecar_text(sidecars: dict[str, Sidecar]) -> str:
    fixtures = Sidecars(fixtures=sidecars).model_dump(exclude_defaults=True)
    return dumps({"version": Sidecars().version, **fixtures}, indent=1)


def fixture_files(finding: Finding) -> dict[str, str | None]:
    """The record and its sidecar, by file name. None removes a file that no longer applies."""
    sample, record = exported_sample(finding), fixture_record(finding)
    sidecar_file = sidecar_of(Path(FIXTURE)).name
    if sample is None or record is None:
        return {FIXTURE: None, sidecar_file: None}
    return {sidecar_file: sidecar_text({record["id"]: sidecar_for(sample)}), FIXTURE: record_line(record)}
