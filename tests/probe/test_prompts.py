import json
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fuzzcall.probe.prompts import LARGE_BYTES, generate
from fuzzcall.probe.rates import f1, share
from fuzzcall.probe.samples import read_samples
from fuzzcall.strategies.toolbox import Toolbox, shipped_toolboxes
from fuzzcall.values.case import Tool
from fuzzcall.values.errors import FuzzcallError

BODY = {"messages": [{"role": "user", "content": "a\u2028b"}], "tools": [Tool(name="f").wire()]}


def test_every_bucket_gets_distinct_prompts_that_a_seed_repeats():
    prompts = generate(shipped_toolboxes(), 21, 0)
    assert Counter(prompt.bucket for prompt in prompts) == {
        **dict.fromkeys(("one_call", "two_calls", "no_call", "missing_parameter"), 21),
        **dict.fromkeys(("after_error", "after_empty", "after_large"), 7),
    }
    assert [each.id for each in prompts] == [each.id for each in generate(shipped_toolboxes(), 21, 0)]
    large = next(prompt for prompt in prompts if prompt.bucket == "after_large")
    assert len(large.body["messages"][-1]["content"]) == LARGE_BYTES


def test_a_tool_without_parameters_leaves_buckets_empty():
    prompts = generate([Toolbox((Tool(name="f"),), {"f": [{}]})], 50, 0)
    assert not {"two_calls", "missing_parameter"} & {prompt.bucket for prompt in prompts}


def test_samples_are_read_as_people_save_them(tmp_path):
    lines = [{**BODY, "model": "m", "stream": True}, BODY, {**BODY, "tool_choice": "required"}]
    text = "\ufeff" + "\r\n\r\n".join(json.dumps(line, ensure_ascii=False) for line in lines)
    (file := tmp_path / "s.jsonl").write_bytes(text.encode())
    plain, forced = read_samples(file)
    assert (plain.body, plain.should_call, forced.should_call) == (BODY, None, True)


@pytest.mark.parametrize(
    "line",
    [
        "{",
        "[]",
        json.dumps({**BODY, "top_p": float("nan")}),
        json.dumps({**BODY, "tools": [Tool(name="f", parameters={"$ref": "#/$defs/Gone"}).wire()]}),
        json.dumps({**BODY, "tools": [3]}),
        json.dumps({"messages": BODY["messages"], "Tools": []}),
        json.dumps({**BODY, "tools": [Tool(name="f", parameters={"type": 3}).wire()]}),
    ],
)
def test_a_bad_sample_is_named_by_its_line(tmp_path, line):
    (file := tmp_path / "s.jsonl").write_text(f"{json.dumps(BODY)}\n\n{line}\n")
    with pytest.raises(FuzzcallError, match=r"s\.jsonl:3: "):
        read_samples(file)


def test_wilson_interval():
    rate = share([True] * 8 + [False] * 2 + [None])
    assert (rate.count, round(rate.low, 3), round(rate.high, 3)) == (10, 0.490, 0.943)


@given(st.lists(st.tuples(st.booleans(), st.booleans())))
def test_f1_is_the_harmonic_mean_inside_its_interval(pairs):
    hits, errors = pairs.count((True, True)), sum(wanted != got for wanted, got in pairs)
    if (rate := f1(pairs)) is None:
        assert hits == errors == 0
    else:
        assert rate.value == pytest.approx(2 * hits / (2 * hits + errors))
        assert 0 <= rate.low <= rate.value <= rate.high <= 1
