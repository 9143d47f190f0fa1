"""Silent corruption fails a replay, and an engine that is right does not."""

import json
from pathlib import Path

import pytest

from fuzzcall.families import catalog
from fuzzcall.replay.replayer import Overrides, Replayer
from fuzzcall.store.records import Record
from fuzzcall.values.verdict import FAILING
from tests.ground_truth import FALSE_ALARMS

MISJUDGED = list(
    map(json.loads, (Path(__file__).parents[1] / "data/misjudged.jsonl").read_text().splitlines())
)
PINNED = {"vllm": "vllm@0.36.0", "sglang": "sglang@1.0.1"}
SYMPTOMS = {
    "qwen3-xml/null-word": "wrong_type",
    "muse/json-text": "wrong_type",
    "glm/outer-quotes": "wrong_value",
    "qwen3-xml/closer-inside-line": "wrong_value",
    "qwen3-xml/answer-names-opener": "lost_text",
    "qwen3-xml/closer-before-call": "nameless_call",
    "qwen3-xml/cut-value-looks-whole": "closed_cut_call",
    "qwen3-xml/text-after-call": "lost_text",
}


@pytest.mark.parametrize("entry", MISJUDGED, ids=lambda entry: entry["record"]["id"])
def test_silent_corruption_fails(targets, entry):
    replayer = Replayer(targets, Overrides(families=(entry["format"],)))
    result = replayer.one(Record.model_validate(entry["record"]), PINNED[entry["engine"]])
    assert result.judgement.class_ in FAILING
    assert SYMPTOMS[result.id] in {way.symptom for way in result.judgement.ways if way.class_ in FAILING}


@pytest.mark.parametrize("alarm", FALSE_ALARMS, ids=lambda alarm: alarm["id"])
def test_a_false_alarm_does_not_fail_as_a_fixture(targets, alarm):
    [profile] = catalog.select([f"{alarm['family']}/{alarm['format']}"])
    record = Record(
        **{key: alarm[key] for key in ("id", "family", "tools", "raw_output")},
        spec_version="0.1",
        models=["unknown/model"],
        thinking=alarm["thinking"] if alarm["chat_template_kwargs"] else None,
        expected=alarm["intended"],
        tags=[],
    )
    result = Replayer(targets, Overrides(families=(profile.slug,))).one(record, PINNED[alarm["engine"]])
    assert result.tested
    assert result.judgement.class_ not in FAILING, result.judgement.reason
