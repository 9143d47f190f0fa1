"""A crashers folder that came from someone else, or was damaged."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from fuzzcall.engines.environments import Environment
from fuzzcall.families import catalog, model_files, time_limit
from fuzzcall.install.cache import build_once
from fuzzcall.report.page import write_report
from fuzzcall.store import baseline, crashers, state
from fuzzcall.store.merge import save_merged
from fuzzcall.store.stored import gather
from fuzzcall.values.errors import FuzzcallError
from fuzzcall.values.progress import Progress
from tests.campaign.helpers import JOB, QWEN
from tests.campaign.test_released import RELEASED
from tests.replay.findings import aimed


@pytest.fixture
def root(tmp_path):
    return shutil.copytree(RELEASED / "crashers", tmp_path / "crashers")


@pytest.fixture
def finding():
    return crashers.load_all(RELEASED / "crashers")[0]


def run_pytest(folder, *arguments):
    command = [sys.executable, "-m", "pytest", *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def test_a_stored_model_is_not_fetched(cli, finding, monkeypatch):
    monkeypatch.setattr(model_files, "_download", lambda *_: pytest.fail("fetched"))
    folder = crashers.save(Path("crashers"), aimed(finding, model="stranger/model@abc"), {})
    for command in ("replay", "shrink", "confirm"):
        with pytest.raises(FuzzcallError, match="name it once with --model"):
            cli(command, folder)
    assert "name it once with --model" in cli("harvest").stdout


@pytest.mark.engine
def test_a_template_that_never_ends_is_stopped(tmp_path, monkeypatch):
    model = shutil.copytree(catalog.load(QWEN).folder, tmp_path / "model")
    loop = "{% for _ in range(99999) %}"
    (model / "chat_template.jinja").write_text(loop * 3 + "{% endfor %}" * 3)
    import transformers.utils.chat_template_utils  # noqa: F401 - so that importing is not what is stopped

    monkeypatch.setattr(time_limit, "MOST_CPU_SECONDS", 0.2)
    with pytest.raises(FuzzcallError, match="the chat template ran for"):
        catalog.load_model(model)


@pytest.mark.parametrize("name", ["campaign.sqlite", ".lock", "ID"])
def test_nothing_is_written_through_a_link(tmp_path, finding, name):
    root, victim = tmp_path / "received", tmp_path / "victim"
    victim.mkdir() if name == "ID" else victim.touch()
    crashers.save(root, finding.but(id="other"), {})
    (root / name.replace("ID", finding.id)).symlink_to(victim)
    write_report(root, root / "report.html")
    with pytest.raises(FuzzcallError, match="is a link"):
        save_merged(root, finding, {})
        state.update(root, "key", lambda _: Progress(cases=1))
    assert not (list(victim.iterdir()) if name == "ID" else victim.read_bytes())


def test_only_the_users_own_out_may_be_a_link(tmp_path, root, finding):
    (tmp_path / "elsewhere").mkdir()
    for link in (tmp_path / "links/out", root / "linked"):
        link.parent.mkdir(exist_ok=True)
        link.symlink_to(tmp_path / "elsewhere")
    for _ in range(2):
        save_merged(tmp_path / "links/out", finding, {})
    with pytest.raises(FuzzcallError, match="is a link"):
        save_merged(root / "linked", finding, {})


def test_the_report_offers_no_stored_code_as_a_command(tmp_path, finding):
    crashers.save(tmp_path, aimed(finding, engine="./driver.py", plugin="plugin.py"), {})
    write_report(tmp_path, tmp_path / "report.html")
    assert "--engine ENGINE --tool-parser-plugin PLUGIN<" in (tmp_path / "report.html").read_text()


@pytest.mark.engine
def test_pytest_imports_no_regression_test_unless_it_is_named(tmp_path, root):
    for test in root.rglob("test_repro.py"):
        test.write_text("raise SystemError")
    (tmp_path / "test_own.py").write_text("def test(): pass")
    assert run_pytest(tmp_path).returncode == 0
    assert run_pytest(tmp_path, "crashers", "--fuzzcall-engine", JOB[1], "--collect-only").returncode == 0
    assert "SystemError" in run_pytest(tmp_path, test).stdout


@pytest.mark.engine
def test_new_crashers_break_no_pytest_that_lacks_the_plugin(tmp_path, finding, monkeypatch):
    for id in ("one-a", "two-b"):
        crashers.save(tmp_path / "crashers", finding.but(id=id), {"test_repro.py": "def test(): assert 0"})
    (tmp_path / "tests").mkdir()
    (tmp_path / "tests/conftest.py").write_text("OWN = 1")
    (tmp_path / "tests/test_own.py").write_text("from conftest import OWN\ndef test(): pass")
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    assert run_pytest(tmp_path).returncode == 0
    assert "1 failed" in run_pytest(tmp_path, "crashers/one-a/test_repro.py").stdout


def test_a_truncated_finding_is_named_and_kept_and_stops_nothing(cli, root, finding):
    file = root / finding.id / "finding.json"
    os.truncate(file, 100)
    cut = file.read_bytes()
    results = [cli("report"), cli("harvest"), cli("replay", "crashers"), cli("run", *JOB, "--cases", 1)]
    assert [each.exit_code for each in results] == [0, 2, 2, 0]
    assert all(f"{finding.id}/finding.json" in each.stderr for each in results)
    assert "4 finding(s)" in results[0].stdout and "4 fail" in results[2].stdout
    save_merged(root, finding, {})
    assert (crashers.load(file), file.with_name("finding.json.damaged-1").read_bytes()) == (finding, cut)


@pytest.mark.parametrize(
    "damage",
    [lambda old: old[:5000], lambda old: b"text" * 99, lambda old: old.replace(b'"cases"', b'"cas\0s"')],
)
def test_damaged_state_is_kept_and_the_campaign_goes_on(root, damage):
    file, faults = root / state.FILE, []
    file.write_bytes(damaged := damage(file.read_bytes()))
    assert len(write_report(root, root / "report.html")) == 5
    assert state.resume(root, faults.append) == {}
    state.update(root, "key", lambda _: Progress(cases=1))
    assert state.load(root) == {"key": Progress(cases=1)}
    assert "campaign.sqlite.damaged-1" in faults[0]
    assert (root / "campaign.sqlite.damaged-1").read_bytes() == damaged


@pytest.mark.parametrize("name", ["a.jsonl", "a.sidecar.json", "family.json", "x/finding.json", "known.json"])
def test_a_huge_file_is_refused_before_it_is_read(tmp_path, name):
    (tmp_path / "x").mkdir()
    (tmp_path / "a.jsonl").touch()
    (tmp_path / name).touch()
    os.truncate(tmp_path / name, 1 << 40)
    with pytest.raises(FuzzcallError, match=rf"{name}.*(larger|longer) than"):
        gather([tmp_path])
        baseline.load(tmp_path / name, False)


@pytest.mark.parametrize(
    "damage", [Path.unlink, lambda f: f.write_text("wh"), lambda f: f.write_text("WHOLE")]
)
def test_a_damaged_cache_is_rebuilt(tmp_path, damage):
    builds = []

    def build(draft):
        draft.mkdir()
        (draft / "file").write_text("whole")
        os.utime(draft / "file", (1, 1))
        builds.append(draft)

    file = build_once(tmp_path / "cached", build) / "file"
    os.utime(file, (2, 2))
    build_once(tmp_path / "cached", build)
    assert len(builds) == 1
    damage(file)
    assert (build_once(tmp_path / "cached", build) / "file").read_text() == "whole"


@pytest.mark.engine
def test_a_damaged_engine_is_installed_again(tmp_path, monkeypatch):
    monkeypatch.setenv("FUZZCALL_CACHE", str(tmp_path))
    environment, notes = Environment("transformers", "5.27.1"), []
    environment._no_deps, environment._packages = ["iniconfig"], []
    monkeypatch.setenv("UV_LINK_MODE", "copy")
    environment.build(notes.append)
    environment.build(notes.append)
    (file,) = tmp_path.glob("engines/*/lib/*/site-packages/iniconfig/__init__.py")
    os.truncate(file, 0)
    environment.build(notes.append)
    assert [note.rpartition("(")[2] for note in notes] == ["first use)", "damaged)"]
    assert file.stat().st_size
