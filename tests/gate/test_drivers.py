"""The gate's rules, its git revisions and its cache, on small engines."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from fuzzcall.campaign import tasks
from fuzzcall.engines import remembered
from fuzzcall.families.output import produce
from fuzzcall.strategies.generate import PLAIN
from fuzzcall.trials.target import Target
from fuzzcall.values.errors import FuzzcallError
from fuzzcall.values.finding import Aim
from tests.campaign.helpers import QWEN, toy
from tests.gate.checkout import commit, git

ROOT = Path(__file__).parents[2]
NUMBERS, NULLS = "type(value) is int", "value is None"
HANGS = "any(False for _ in iter(int, 1))"


@pytest.fixture
def edited(cli, lane, tmp_path):
    def gate(before, after, *flags):
        toy(tmp_path / "repo", before)
        commit(tmp_path / "repo")
        lane.submit(tasks.stop_engines).result()
        return cli(
            "run", "--engine", toy(tmp_path / "repo", after), "--base", "main", "--family", QWEN, *flags
        )

    return gate


def test_only_what_the_edit_broke_fails(edited):
    result = edited(NUMBERS, f"{NUMBERS} or {NULLS}", "--cases", 150, "--json")
    assert result.exit_code == 1
    assert [each["title"] for each in result.json["findings"]] == ["a null changes an argument's type"]
    assert result.json["old"]


def test_an_old_bug_does_not_fail_and_a_fix_is_named(edited):
    result = edited(f"{NUMBERS} or {NULLS}", NUMBERS, "--cases", 150, "--json")
    assert (result.exit_code, result.json["findings"]) == (0, [])
    assert [id.rpartition("-")[0].rpartition("-")[2] for id in result.json["fixed"]] == ["null"]


def test_a_hang_where_there_was_a_wrong_value_is_worse_and_ends_the_search(edited):
    result = edited("True", HANGS, "--cases", 5000, "--json", "--markdown", "summary.md")
    assert (result.exit_code, len(result.json["regressed"])) == (1, 1)
    assert result.json["cases"] < 10
    assert "<tool_call>" not in Path("summary.md").read_text() + result.stdout


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("--base", "main"), "name a checkout"),
        (("--base", "vllm@./nowhere"), "--base vllm@./nowhere: ./nowhere does not exist"),
        (("--engine", "repo/toy.py", "--base", "nope"), "no git revision"),
        (("--engine", "repo/toy.py", "--base=--all"), "no git revision"),
        (("--engine", "vllm", "--engine", "sglang", "--base", "vllm"), "one --engine"),
        (("--markdown", "a.md"), "Add --base"),
    ],
)
def test_a_base_that_names_nothing_gets_one_clear_error(cli, tmp_path, flags, message):
    toy(tmp_path / "repo")
    commit(tmp_path / "repo")
    with pytest.raises(FuzzcallError, match=message):
        cli("run", *flags)


def test_a_remembered_engine_starts_only_for_what_is_new_and_survives_damage(targets, tmp_path, monkeypatch):
    monkeypatch.setattr(remembered, "cache_dir", lambda: tmp_path)
    aim, starts = Aim(engine="transformers@5.27.1", format=QWEN), []

    def answer(mode):
        engine = remembered.RememberedEngine(
            "content", lambda: starts.append(1) or targets.engine(aim.engine)
        )
        target = Target(engine, aim)
        response = target.run(target.job(PLAIN, produce(target.format, PLAIN), mode))
        engine.close()
        return response

    assert (answer("whole"), len(starts)) == (answer("whole"), 1)
    assert answer("stream").chunks and len(starts) == 2
    [file] = tmp_path.rglob("*.sqlite")
    file.write_text("damaged" * 1000)
    assert answer("whole").body == answer("whole").body and len(starts) in (3, 4)


def test_replay_takes_its_engine_and_baseline_from_the_settings(cli, tmp_path):
    Path("pyproject.toml").write_text(
        f'[tool.fuzzcall]\nengine = "{toy(tmp_path, "True")}"\nbaseline = "known.json"\n'
    )
    cli("run", "--family", QWEN, "--cases", 1, "--update-baseline")
    result = cli("replay", "crashers", "--json")
    assert (result.exit_code, result.json["results"][0]["status"]) == (0, "fail")


def action_steps():
    return yaml.safe_load((ROOT / "action.yml").read_text())["runs"]["steps"]


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not installed")
def test_actionlint_accepts_the_action_and_its_example(tmp_path):
    """It checks steps only in a workflow, so the action's are put into one."""
    inputs = {
        name: {"type": "string"} for name in yaml.safe_load((ROOT / "action.yml").read_text())["inputs"]
    }
    wrapper = {
        "on": {"workflow_call": {"inputs": inputs}},
        "jobs": {"a": {"runs-on": "ubuntu-latest", "steps": action_steps()}},
    }
    workflows = tmp_path / ".github/workflows"
    workflows.mkdir(parents=True)
    (workflows / "steps.yml").write_text(json.dumps(wrapper, indent=1))
    example = (ROOT / "docs/examples/workflow.yml").read_text()
    (workflows / "example.yml").write_text(example.replace("OWNER/fuzzcall@COMMIT", "./"))
    shutil.copy(ROOT / "action.yml", tmp_path)
    git(tmp_path, "init")
    done = subprocess.run(["actionlint"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.engine
def test_the_action_fetches_the_base_fails_and_writes_a_summary(tmp_path):
    origin, clone, temp = (tmp_path / name for name in ("origin", "clone", "temp"))
    for misreads in ("False", "True"):
        toy(origin, misreads)
        commit(origin)
    git(tmp_path, "clone", "--depth=1", origin.as_uri(), clone)
    (temp / "fuzzcall").mkdir(parents=True)
    (temp / "fuzzcall/bin").symlink_to(Path(sys.executable).parent)
    inputs = {"ENGINE": "./toy.py", "BASE": git(origin, "rev-parse", "HEAD~"), "TIME": "1s"}
    runner = {"RUNNER_TEMP": str(temp), "GITHUB_STEP_SUMMARY": str(temp / "page.md")}
    [script] = [step["run"] for step in action_steps() if step.get("id") == "gate"]
    environment = os.environ | inputs | runner | {"ARGUMENTS": f"--family {QWEN} --jobs 1"}
    done = subprocess.run(
        ["bash", "-eo", "pipefail", "-c", script], cwd=clone, env=environment, capture_output=True
    )
    assert done.returncode == 1, done.stderr
    assert "### Regressed" in (temp / "page.md").read_text()
