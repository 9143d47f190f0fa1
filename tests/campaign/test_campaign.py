"""A long run's accidents: interruptions, a full disk, a shared folder, broken targets."""

import errno
import json
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest

from fuzzcall.campaign import ledger, run, tasks
from fuzzcall.campaign.events import Status
from fuzzcall.campaign.plan import Plan, Result
from fuzzcall.store import state
from fuzzcall.values.errors import FuzzcallError
from fuzzcall.values.finding import Aim
from tests.campaign.helpers import JOB, QWEN, contents, ids, saved, toy

pytestmark = pytest.mark.engine

AIM = Aim(engine=JOB[1], format=QWEN)


def stored_cases(root="crashers"):
    return sum(progress.cases for progress in state.load(Path(root)).values())


@contextmanager
def running(folder, *arguments):
    """A run that has just announced its first finding, and its processes."""
    command = [sys.executable, "-m", "fuzzcall", "run", *JOB, "--seed", "1", "--json", *arguments]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=folder, start_new_session=True, **pipes) as process:
        try:
            process.found = next(line for line in process.stderr if line.startswith("found ")).split()[1][:-1]
            yield process, psutil.Process(process.pid).children(recursive=True)
        finally:
            process.kill()


def still_alive(processes):
    deadline = time.monotonic() + 30
    while time.monotonic() < deadline:
        try:
            if not any(each.is_running() and each.status() != psutil.STATUS_ZOMBIE for each in processes):
                return False
        except psutil.NoSuchProcess:
            continue
        time.sleep(0.1)
    return True


def test_a_timed_run_resumes_from_what_it_found(cli):
    first = cli("run", *JOB, "--cases", 100, "--seed", 1, "--json").json
    stored = {cause.finding for each in state.load(Path("crashers")).values() for cause in each.causes}
    with pytest.MonkeyPatch.context() as patch:
        rounds, play = [], run.play
        patch.setattr(run, "play", lambda round: rounds.append(round) or play(round))
        second = cli("run", *JOB, "--time", "1s", "--seed", 1, "--json").json
    assert stored == ids(first) and len(rounds[0].saved) >= len(stored)
    assert ids(first) & ids(second)
    assert saved("crashers") == ids(first) | ids(second)
    assert stored_cases() == first["cases"] + second["cases"]


def test_the_time_left_counts_down_from_the_budget_however_long_the_start_took(lane, tmp_path):
    events = []
    run.run_campaign(Plan((AIM,), tmp_path, 1, seconds=1), [lane], events.append)
    left = [event.seconds_left for event in events if isinstance(event, Status)]
    assert left == sorted(left, reverse=True) and left[0] <= 1 and left[-1] == 0


def test_a_stored_finding_that_was_fixed_is_not_reported_again(cli, lane, tmp_path):
    job = ("run", "--engine", toy(tmp_path, "True"), "--family", QWEN, "--json")
    (id,) = ids(cli(*job, "--cases", 1).json)
    toy(tmp_path, "False")
    lane.submit(tasks.stop_engines).result()
    assert id not in ids(cli(*job, "--time", "0.01s").json)
    assert id not in {
        cause.finding for each in state.load(Path("crashers")).values() for cause in each.causes
    }
    assert id in saved("crashers")


def test_ctrl_c_gives_130_with_everything_saved(tmp_path):
    with running(tmp_path, "--time", "8h", "--jobs", "1") as (process, children):
        os.killpg(process.pid, signal.SIGINT)
        printed, said = process.communicate(timeout=120)
    report = json.loads(printed)
    assert (process.returncode, report["interrupted"], report["errors"]) == (130, True, [])
    assert process.found in ids(report) == saved(tmp_path / "crashers")
    assert stored_cases(tmp_path / "crashers") == report["cases"]
    assert "Traceback" not in said
    assert not still_alive(children)


def test_ctrl_c_waits_until_a_round_is_saved(cli, monkeypatch):
    save = ledger.save_merged
    monkeypatch.setattr(ledger, "save_merged", lambda *a: signal.raise_signal(signal.SIGINT) or save(*a))
    result = cli("run", *JOB, "--cases", 1000, "--seed", 1, "--json")
    assert result.exit_code == 130
    assert ids(result.json) == saved("crashers") != set()
    assert stored_cases() == result.json["cases"] == 100


def test_a_lost_lane_is_replaced_and_sigkill_leaves_no_process(tmp_path):
    with running(tmp_path, "--time", "8h", "--jobs", "1") as (process, children):
        next(each for each in children if "spawn_main" in " ".join(each.cmdline())).kill()
        # The old lane may still have handed in one round, so only a second shows that a new lane works.
        seen, deadline = set(), time.monotonic() + 300
        while len(seen) < 3:
            assert process.poll() is None and time.monotonic() < deadline
            seen.add(stored_cases(tmp_path / "crashers"))
            time.sleep(0.2)
        children += psutil.Process(process.pid).children(recursive=True)
    assert not still_alive(children)
    assert process.found in saved(tmp_path / "crashers")


def test_a_full_disk_is_an_error_that_loses_nothing(cli, tmp_path):
    job = ("run", *JOB, "--cases", 60, "--seed", 1, "--json")
    found, before = ids(cli(*job).json), contents(tmp_path)

    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with pytest.MonkeyPatch.context() as patch, pytest.raises(FuzzcallError, match="No space left"):
        patch.setattr(os, "fsync", full)
        cli(*job)
    assert contents(tmp_path) == before
    assert ids(cli(*job).json) == found


def test_the_drafts_of_a_killed_run_are_cleared(cli):
    (draft := Path("crashers/some-finding/.writing-abc")).mkdir(parents=True)
    cli("run", *JOB, "--cases", 1)
    assert not draft.exists()


def test_two_runs_that_share_a_folder_add_up(lane, tmp_path):
    plans = [Plan((AIM,), tmp_path, seed, cases=120) for seed in (1, 2)]
    with ThreadPoolExecutor(2) as both:
        summaries = list(both.map(lambda plan: run.run_campaign(plan, [lane]), plans))
    assert saved(tmp_path) == {finding.id for summary in summaries for finding in summary.findings}
    assert stored_cases(tmp_path) == 240


def test_a_broken_engine_gives_exit_code_2_and_stops_no_other(cli, tmp_path):
    (tmp_path / "broken.py").write_text("raise RuntimeError('not today')")
    result = cli("run", "--engine", tmp_path / "broken.py", *JOB, "--cases", 60, "--seed", 1, "--json")
    assert (result.exit_code, result.json["cases"]) == (2, 60)
    assert ["not today" in error for error in result.json["errors"]] == [True]
    assert ids(result.json) == saved("crashers") != set()


@pytest.mark.parametrize(("faulty", "cases"), [({1}, 110), (range(1, 99), 100)])
def test_a_target_is_given_up_only_when_its_faults_go_on(lane, tmp_path, monkeypatch, faulty, cases):
    monkeypatch.setattr(run, "play", lambda r: Result(error="fault") if r.number in faulty else tasks.play(r))
    summary = run.run_campaign(Plan((AIM,), tmp_path, 1, cases=110), [lane])
    assert (summary.cases, summary.errors) == (cases, ["fault"])
