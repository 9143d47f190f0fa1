"""What CI uses: a baseline, JUnit, settings, and two versions of an engine."""

import json
from pathlib import Path
from xml.etree import ElementTree

import pytest

from fuzzcall.campaign.tasks import stop_engines
from fuzzcall.values.errors import FuzzcallError
from tests.campaign.helpers import JOB, QWEN, ids, saved, toy

RUN = ("run", *JOB, "--seed", 1, "--json")
KNOWN = ("--baseline", "known.json")


def known():
    return set(json.loads(Path("known.json").read_text())["known"])


def outcomes(file):
    cases = ElementTree.parse(file).iter("testcase")
    return {case.get("name"): "".join(child.tag for child in case) for case in cases}


def test_only_a_finding_outside_the_baseline_fails(cli):
    first = cli(*RUN, "--cases", 60, *KNOWN, "--update-baseline")
    assert (first.exit_code, known()) == (0, ids(first.json))
    assert cli(*RUN, "--cases", 60, *KNOWN).exit_code == 0

    baseline = json.loads(Path("known.json").read_text())
    new, _ = baseline["known"].popitem()
    Path("known.json").write_text(json.dumps(baseline))
    result = cli(*RUN, "--cases", 60, *KNOWN, "--junit", "reports/junit.xml")
    assert result.exit_code == 1
    assert [each["id"] for each in result.json["findings"] if each["new"]] == [new]
    assert outcomes("reports/junit.xml") == dict.fromkeys(known(), "skipped") | {new: "failure"}


def test_a_finding_that_a_short_run_misses_stays_in_the_baseline(cli):
    report = cli(*RUN, "--cases", 100, "--fail-on", "policy", *KNOWN, "--update-baseline").json
    assert {"bug", "policy"} <= {each["class"] for each in report["findings"]}
    short = cli(*RUN, "--cases", 1, "--fail-on", "policy", *KNOWN, "--update-baseline").json
    assert (short["findings"], short["fixed"], known()) == ([], [], ids(report))


def test_a_fixed_finding_is_named_and_leaves_on_an_update(cli, lane, tmp_path):
    job = ("run", "--engine", toy(tmp_path, "True"), "--family", QWEN, "--cases", 1, *KNOWN)
    cli(*job, "--update-baseline")
    (id,) = known()
    toy(tmp_path, "False")
    lane.submit(stop_engines).result()
    assert f"fixed: {id}" in cli(*job).stdout
    assert known() == {id}
    cli(*job, "--update-baseline")
    assert known() == set()


def test_a_junit_file_that_cannot_be_written_is_an_error_and_loses_nothing(cli):
    Path("file").touch()
    with pytest.raises(FuzzcallError, match="Cannot write file/junit"):
        cli(*RUN, "--cases", 60, "--junit", "file/junit.xml")
    assert saved("crashers")


def test_two_releases_show_what_was_fixed_and_what_regressed(cli):
    """vLLM 0.30.0 loses a Llama 3 call that arrives in one delta, and 0.36.0 does not."""
    old, new = ("--engine", "vllm@0.30.0"), ("--engine", "vllm@0.36.0")
    job = ("--family", "llama/llama3-json", "--cases", 60, "--seed", 1, "--json")
    upgrade, downgrade = cli("run", *old, *new, *job).json, cli("run", *new, *old, *job).json
    assert upgrade["fixed"]
    assert set(upgrade["fixed"]) <= set(downgrade["regressed"])
    assert set(downgrade["fixed"]) <= set(upgrade["regressed"])
    replayed = cli("replay", *(f"crashers/{id}" for id in upgrade["fixed"]), *old, *new, "--json").json
    assert sorted(each["id"] for each in replayed["fixed"]) == upgrade["fixed"]


def test_two_checkouts_that_state_one_version_are_told_apart(cli, tmp_path):
    main, branch = toy(tmp_path / "main"), toy(tmp_path / "branch", "True")
    report = cli("run", "--engine", main, "--engine", branch, "--family", QWEN, "--cases", 2, "--json").json
    assert (report["fixed"], set(report["regressed"])) == ([], ids(report))
    assert report["regressed"]


def test_settings_are_defaults_and_flags_overrule_them(cli):
    Path("pyproject.toml").write_text(
        f'[tool.fuzzcall]\nengine = "{JOB[1]}"\nfamily = ["{QWEN}"]\ntime = "8h"\nseed = 7\nout = "found"\n'
    )
    report = cli("run", "--cases", 2, "--json").json
    assert (report["seed"], report["cases"]) == (7, 2)
    assert [each["format"] for each in report["targets"]] == [QWEN]
    assert Path("found").is_dir() and not Path("crashers").exists()
    assert cli("run", "--cases", 1, "--seed", 8, "--json").json["seed"] == 8


@pytest.mark.parametrize(
    ("line", "named"),
    [
        ('engin = "vllm"', "pyproject.toml:3: .* no setting 'engin'"),
        ('jobs = "two"', "pyproject.toml:3: jobs: .*integer"),
        ('fail-on = "never"', "pyproject.toml:3: fail-on"),
        ("seed = [1, 2]", "pyproject.toml:3: seed takes one"),
        ("seed = ", "pyproject.toml: .*line 3"),
    ],
)
def test_a_bad_setting_is_named_with_its_line(cli, line, named):
    Path("pyproject.toml").write_text(f"[tool.fuzzcall]\ncases = 1\n{line}\n")
    with pytest.raises(FuzzcallError, match=named):
        cli("run")
