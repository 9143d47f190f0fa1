import json
import subprocess
import sys

import jsonschema
import pytest

from fuzzcall.families import catalog
from fuzzcall.families.output import produce
from fuzzcall.harvest import Harvest
from fuzzcall.replay.replayer import Replayer
from fuzzcall.store.export import NEEDS_SIDECAR, fixture_files, fixture_record, why_no_fixture
from fuzzcall.store.fixtures import find_record, read_records
from fuzzcall.store.imported import format_of, imported_case
from fuzzcall.values.case import Edit, Raw, RawCase
from tests.families.peer import FOLDER
from tests.replay.findings import ENGINE, HYPHEN, aimed, calling, changed, finding_of, save

SCHEMA = json.loads((FOLDER.parent / "spec" / "fixture.schema.json").read_text())


@pytest.fixture
def hyphen(targets):
    return finding_of(targets, "hyphen")


@pytest.fixture
def finish(targets):
    """transformers 5.27.1 does not say `length` when the limit falls just after a Gemma 4 call."""
    whole_call = len(produce(catalog.load("gemma4/gemma4"), calling()).ids)
    return finding_of(targets, "finish", calling(calls=2, cut=whole_call), symptom="finish_reason")


def harvest(targets, root, *findings, **options):
    return [each.status for each in Harvest(targets, root, **options).all(findings, root)]


def contents(root):
    return {path: path.read_bytes() for path in root.rglob("*") if path.is_file()}


def test_a_fixture_is_valid_and_gives_its_case_back(tmp_path, hyphen, finish):
    for finding in (hyphen, finish):
        jsonschema.validate(fixture_record(finding), SCHEMA)
        record = find_record(save(tmp_path, finding) / "fixture.jsonl", None)
        assert imported_case(record, format_of(record)) == finding.sample.case
    assert {"truncated", "x-derived-truncation", NEEDS_SIDECAR} <= set(fixture_record(finish)["tags"])
    assert not {"output_token_ids", "tokenizer"} & fixture_record(hyphen).keys()


def test_a_finding_that_the_spec_cannot_state_has_a_reason_and_no_fixture(hyphen):
    sample = hyphen.sample
    changes = {
        "imported": {
            "case": RawCase(request=HYPHEN.request, message=HYPHEN.message, raw=Raw(text=sample.output))
        },
        "policy": {"verdict": sample.verdict.but(class_="policy")},
        "vendor's own": {"setup": sample.setup.but(official_template=False)},
        "recovered or rejected": {"case": HYPHEN.but(edits=(Edit(kind="drop", marker="<tool_call|>"),))},
    }
    for reason, change in changes.items():
        finding = changed(hyphen, **change)
        assert reason in why_no_fixture(finding)
        assert set(fixture_files(finding).values()) == {None}


def test_the_corpus_is_valid_and_a_second_run_changes_nothing(tmp_path, fuzzcall, hyphen, finish):
    for finding in (hyphen, finish):
        save(tmp_path / "crashers", finding)
    assert json.loads(fuzzcall("harvest", "--json").stdout)["added"] == 2
    validate = [sys.executable, "-m", "canitoolcall", "validate", tmp_path / "corpus"]
    validated = subprocess.run(validate, capture_output=True, text=True)
    assert validated.returncode == 0, validated.stdout + validated.stderr
    file = tmp_path / "corpus" / "gemma4" / "transformers.jsonl"
    assert [NEEDS_SIDECAR in find_record(file, id).tags for id in ("hyphen", "finish")] == [False, True]

    before = contents(tmp_path / "corpus")
    assert "0 added, 2 already there" in fuzzcall("harvest").stdout
    assert contents(tmp_path / "corpus") == before
    results = json.loads(fuzzcall("replay", "corpus", "--json").stdout)["results"]
    assert [(result["status"], result["class"]) for result in results] == [("fail", "bug")] * 2


def test_existing_records_keep_every_byte(tmp_path, targets, hyphen):
    harvest(targets, tmp_path, hyphen)
    file = tmp_path / "gemma4" / "transformers.jsonl"
    file.write_bytes(edited := b"\xef\xbb\xbf\r\n" + file.read_bytes().rstrip())
    assert harvest(targets, tmp_path, hyphen, hyphen.but(id="other")) == ["present", "added"]
    assert file.read_bytes().startswith(edited + b"\n{")
    assert find_record(file, "hyphen").sidecar


def test_a_finding_that_no_longer_fails_stays_out(tmp_path, targets, hyphen):
    format, case = catalog.load("gemma4/gemma4"), calling()
    passing = changed(hyphen, case=case, expected=case.message, deltas=((produce(format, case).text,),))
    assert harvest(targets, tmp_path, passing) == ["skipped"]
    assert not contents(tmp_path)


def test_a_denial_of_service_stays_out_unless_asked_for(tmp_path, targets, hyphen):
    hang = changed(hyphen, verdict=hyphen.verdict.but(symptom="hang"))
    assert harvest(targets, tmp_path, hang) == ["skipped"]
    assert harvest(targets, tmp_path, hang, include_dos=True) == ["added"]


def test_the_corpus_holds_no_local_path(tmp_path, targets, hyphen):
    local = aimed(hyphen, engine="transformers@/home/someone/checkout")
    assert harvest(targets, tmp_path, local, engines=[ENGINE]) == ["added"]
    assert not any(b"someone" in text for text in contents(tmp_path).values())


def test_an_interruption_keeps_what_was_replayed(tmp_path, targets, hyphen, monkeypatch):
    replay = Replayer.one

    def until_the_last(replayer, record, spec):
        if record.id.endswith("f5"):
            raise KeyboardInterrupt
        return replay(replayer, record, spec)

    monkeypatch.setattr(Replayer, "one", until_the_last)
    with pytest.raises(KeyboardInterrupt):
        harvest(targets, tmp_path, *(hyphen.but(id=f"f{number}") for number in range(6)))
    records = read_records(tmp_path / "gemma4" / "transformers.jsonl")
    assert [record.id for record in records if record.sidecar] == [f"gemma4/f{number}" for number in range(5)]
