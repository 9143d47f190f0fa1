import json
import subprocess
import sys
from collections import Counter
from xml.etree import ElementTree

import pytest

from fuzzcall.replay.replayer import Overrides, Replayer
from fuzzcall.replay.result import Gate
from fuzzcall.store.records import Record
from fuzzcall.store.stored import Crasher, gather
from fuzzcall.values.verdict import FAILING
from tests.campaign.helpers import toy
from tests.families.peer import FIXTURES, FOLDER
from tests.replay.findings import ENGINE, aimed, calling, changed, finding_of, save

BY_ID = {fixture["id"]: fixture for fixture in FIXTURES}
BUG = BY_ID["gemma4/vllm-hyphenated-function-name"]
POLICY = BY_ID["gemma4/vllm-malformed-no-brace"]
PASSING = json.loads(json.dumps(BUG).replace("get-weather", "get_weather")) | {"id": "gemma4/passing"}
UNSUPPORTED = next(fixture for fixture in FIXTURES if fixture["family"] == "llama")


@pytest.fixture
def replayer(targets):
    return Replayer(targets, Overrides())


def write(path, *records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def test_the_gemma_fixtures_give_the_documented_counts(replayer):
    results = list(replayer.all(gather([FOLDER / "gemma4"]), [ENGINE]))
    assert Counter(result.status for result in results) == {"pass": 30, "soft_pass": 7, "fail": 11}


def test_every_strategy_runs_on_an_engine_that_groups_tokens(replayer):
    record = Record.model_validate(BY_ID["qwen3-hermes/marker-in-arguments"])
    assert len(replayer.one(record, "vllm@0.36.0").ran) == 11
    assert replayer.one(Record.model_validate(PASSING), ENGINE).ran == ("nonstream", "token")


def test_llamacpp_parses_what_its_grammar_forbids_and_needs_a_template(replayer):
    ids = ("mistral/v11-single-call", "llama/l4-meta-pythonic-parallel", "gpt-oss/vllm-sequential-calls")
    forbidden, *others = (replayer.one(Record.model_validate(BY_ID[id]), "llamacpp@0.3.38") for id in ids)
    assert "parser only" in forbidden.judgement.reason
    assert [result.status for result in others] == ["unsupported"] * 2


def test_a_wrong_expectation_fails_and_an_assumption_is_unsupported(replayer):
    wrong = json.loads(json.dumps(PASSING))
    wrong["expected"]["tool_calls"][0]["arguments"] = {"other": 1}
    assert replayer.one(Record.model_validate(wrong), ENGINE).judgement.class_ == "robustness"
    assuming = Record.model_validate(PASSING | {"assumes": ["stop_token_ignored"]})
    assert replayer.one(assuming, ENGINE).status == "unsupported"


def test_a_crasher_runs_after_its_earlier_requests(targets, replayer):
    finding = finding_of(targets, "a")
    target = targets.open(finding.sample.setup.aim)
    parses = []
    for after in ((), (calling(value="1"), calling(value="2"))):
        before = target.parses
        assert replayer.one(Crasher(changed(finding, after=after), ""), None).status == "fail"
        parses.append(target.parses - before)
    assert parses[1] == parses[0] + 4
    assert replayer.one(Crasher(changed(finding, case=calling()), ""), None).status == "pass"


def test_two_versions_show_what_was_fixed_and_what_regressed(replayer):
    fails, passes = (replayer.one(Record.model_validate(each), ENGINE).but(id="a") for each in (BUG, PASSING))
    gate = Gate(FAILING, {})
    assert [change.kind for change in gate.changes([fails, passes, passes, fails])] == ["fixed", "regressed"]
    assert not list(gate.changes([fails, passes.but(engine="other")]))


def test_a_folder_of_crashers_replays_on_their_own_engines(tmp_path, targets, fuzzcall):
    save(tmp_path / "crashers", finding_of(targets, "a"))
    done = fuzzcall("replay", "crashers", "crashers/a", "--json")
    (result,) = json.loads(done.stdout)["results"]
    assert done.returncode == 1
    wanted = {"id": "a", "engine": "transformers", "version": "5.27.1", "status": "fail", "class": "bug"}
    assert wanted.items() <= result.items()
    assert len(result["template_sha256"]) == 64 and result["tokenizer"]


def test_a_crasher_cannot_choose_code_to_run(tmp_path, targets, fuzzcall):
    (tmp_path / "driver.py").write_text("open('ran', 'w')")
    save(tmp_path / "crashers", aimed(finding_of(targets, "a"), engine="driver.py"))
    for command in (("replay", "crashers"), ("replay", "crashers/a/fixture.jsonl"), ("harvest",)):
        done = fuzzcall(*command)
        assert (done.returncode, len(done.stderr.splitlines())) == (2, 1)
        assert "--engine" in done.stderr
    assert not (tmp_path / "ran").exists()


def test_exit_codes_follow_the_class(tmp_path, fuzzcall):
    write(tmp_path / "a.jsonl", POLICY, UNSUPPORTED)
    assert fuzzcall("replay", "a.jsonl").returncode == 0
    assert fuzzcall("replay", "a.jsonl", "--fail-on", "policy").returncode == 1
    assert fuzzcall("replay", "a.jsonl", "--family", "llama").returncode == 2


def test_a_baseline_fails_only_on_what_is_new_and_names_what_is_fixed(tmp_path, fuzzcall):
    def replay(*records, flags=()):
        return fuzzcall("replay", write(tmp_path / "a.jsonl", *records), "--baseline", "b.json", *flags)

    assert replay(BUG, BUG | {"id": "gemma4/passing"}, flags=["--update-baseline"]).returncode == 0
    done = replay(BUG, PASSING)
    assert done.returncode == 0
    assert "fixed since the baseline: transformers:gemma4/passing" in done.stdout
    assert replay(BUG | {"id": "gemma4/new"}).returncode == 1
    replay(PASSING, flags=["--update-baseline"])
    assert list(json.loads((tmp_path / "b.json").read_text())["known"]) == [f"transformers:{BUG['id']}"]


def test_hostile_text_stays_text(tmp_path, fuzzcall):
    hostile = "\x1b[2J\x00</failure>[/red]"
    record = BUG | {"id": f"gemma4/{hostile}", "family": hostile, "raw_output": hostile + BUG["raw_output"]}
    done = fuzzcall("replay", write(tmp_path / "a.jsonl", record), "--junit", "j.xml", "--fail-on", "policy")
    shown = r"\x1b[2J\x00</failure>[/red]"
    assert shown in done.stdout and "\x1b" not in done.stdout
    assert shown in ElementTree.parse(tmp_path / "j.xml").find(".//failure").text


@pytest.mark.engine
def test_the_pytest_plugin_runs_a_corpus_only_when_asked(tmp_path):
    write(tmp_path / "a.jsonl", BUG, POLICY, PASSING, UNSUPPORTED)
    (tmp_path / "family.json").write_text("{}")
    (tmp_path / "test_light.py").write_text(
        "import sys\ndef test():\n    assert 'fuzzcall.pytest_plugin' in sys.modules\n"
        "    assert 'fuzzcall.values' not in sys.modules\n"
    )

    def run(*flags):
        command = [sys.executable, "-m", "pytest", "-q", *flags]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=600).stdout

    assert run().splitlines()[-1].startswith("1 passed")
    summary = run("--fuzzcall-engine", ENGINE, "--ignore", "test_light.py").splitlines()[-1]
    assert summary.startswith("1 failed, 1 passed, 1 skipped, 1 xfailed")


def test_a_known_failure_that_turns_into_another_is_new(tmp_path, targets):
    item = Record.model_validate(BY_ID["qwen3-hermes/marker-in-arguments"])

    def replayed(name, misreads):
        return Replayer(targets, Overrides(strategies=("one",))).one(item, toy(tmp_path / name, misreads))

    known = replayed("wrong", "True")
    entries = Gate(FAILING, {}).updated([known])
    titles_only = {key: entry.but(ways=()) for key, entry in entries.items()}
    for gate in (Gate(FAILING, entries), Gate(FAILING, titles_only)):
        assert not gate.is_new(known)
        assert gate.is_new(replayed("raises", "[][0]"))
    assert Gate(FAILING, entries).is_new(replayed("hangs", "any(False for _ in iter(int, 1))"))


def test_a_crasher_fails_while_any_of_its_samples_does(targets, replayer):
    finding = finding_of(targets, "a")
    passing = changed(finding, case=calling()).sample
    assert replayer.one(Crasher(finding.but(samples=(passing, finding.sample)), ""), None).status == "fail"


def test_a_default_strategy_puts_the_stop_token_into_the_last_delta(replayer):
    """SGLang 0.5.20 then streams a call without its arguments."""
    call = {"name": "f", "arguments": {"a": "x"}}
    record = BY_ID["qwen3-hermes/marker-in-arguments"] | {
        "models": ["Qwen/Qwen2.5-7B-Instruct"],
        "tools": [tool.wire() for tool in calling().request.tools],
        "raw_output": f"<tool_call>\n{json.dumps(call)}\n</tool_call>",
        "thinking": None,
        "expected": {"content": None, "reasoning_content": None, "tool_calls": [call]},
    }
    judgement = replayer.one(Record.model_validate(record), "sglang@0.5.20").judgement
    assert (judgement.class_, judgement.spec_status, judgement.strategies) == ("bug", "pass", ("one+stop",))
