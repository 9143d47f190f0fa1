"""What commit cf5f9ac wrote, in tests/data/released/, opens whole."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from fuzzcall.store import baseline, crashers, state
from fuzzcall.store.stored import gather
from tests.campaign.helpers import JOB, ids, saved

RELEASED = Path(__file__).parents[1] / "data/released"


@pytest.fixture
def released(tmp_path):
    return shutil.copytree(RELEASED, tmp_path, dirs_exist_ok=True)


def holds(loaded, stored):
    """Whether all that was stored is in what was loaded."""
    if isinstance(stored, dict):
        return all(part is None or holds(loaded[key], part) for key, part in stored.items())
    if isinstance(loaded, set | frozenset):
        return loaded == set(stored)
    if isinstance(stored, list):
        return len(loaded) == len(stored) and all(map(holds, loaded, stored))
    return loaded == stored


def test_every_stored_field_is_loaded(released):
    files = list(released.rglob("finding.json"))
    assert len(files) == 6
    for file in files:
        assert holds(crashers.load(file).model_dump(), json.loads(file.read_text()))
    for file in (released / "run-baseline.json", released / "replay-baseline.json"):
        assert holds(baseline.load(file, False).model_dump(), json.loads(file.read_text()))
    with closing(sqlite3.connect(released / "crashers/campaign.sqlite")) as database:
        ((key, text),) = database.execute("SELECT * FROM targets")
    assert holds(state.load(released / "crashers")[key].model_dump(), json.loads(text))
    assert [bool(record.sidecar) for record in gather([released / "corpus"])] == [True, True]


def test_it_replays_against_its_baseline_and_is_drawn(released, cli):
    gate = ("--fail-on", "policy", "--baseline", "replay-baseline.json", "--json")
    replayed = cli("replay", "corpus", "crashers", *gate)
    assert [each["status"] for each in replayed.json["results"]] == ["fail"] * 7
    assert replayed.exit_code == 0
    assert cli("replay", "crashers/shrunk", "--fail-on", "policy").exit_code == 1
    assert cli("report", "--json").json["findings"] == 5


def test_its_campaign_resumes(released, cli):
    (before,) = state.load(released / "crashers").values()
    stored = saved("crashers")
    gate = ("--fail-on", "policy", "--baseline", "run-baseline.json", "--json")
    report = cli("run", *JOB, "--time", "1s", "--seed", 1, *gate).json
    (after,) = state.load(released / "crashers").values()
    assert after.cases == before.cases + report["cases"]
    assert ids(report) and saved("crashers") >= stored
    assert (report["errors"], report["fixed"]) == ([], [])
