"""A real Dask scheduler and two worker processes, on loopback."""

import subprocess
import sys

import psutil
import pytest

from fuzzcall.campaign.events import Status
from fuzzcall.campaign.lanes import cluster_lanes
from fuzzcall.campaign.plan import Plan
from fuzzcall.campaign.run import run_campaign
from fuzzcall.values.finding import Aim
from tests.campaign.helpers import JOB, QWEN, saved

distributed = pytest.importorskip("distributed", reason="needs the `cluster` extra")


@pytest.fixture
def cluster(tmp_path):
    options = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=0, **options) as scheduler:
        address = scheduler.scheduler_address
        command = [sys.executable, "-m", "distributed.cli.dask_worker", address, "--host", "127.0.0.1"]
        command += ["--no-nanny", "--no-dashboard", "--nthreads", "2", "--local-directory", tmp_path]
        workers = [psutil.Popen(command, stderr=subprocess.DEVNULL) for _ in range(2)]
        try:
            scheduler.wait_for_workers(2, timeout=120)
            yield address, workers
        finally:
            for worker in workers:
                if worker.poll() is None:
                    worker.kill()
                worker.wait()


def test_a_run_outlives_a_worker_and_finds_what_one_machine_does(cluster, lane, tmp_path):
    address, (doomed, survivor) = cluster
    aims = (Aim(engine=JOB[1], format=QWEN), Aim(engine=JOB[1], format="qwen3-hermes/qwen2.5"))
    killed_at = []

    def kill_midway(event):
        if isinstance(event, Status) and event.cases >= 200 and not killed_at:
            doomed.kill()
            killed_at.append(event.cases)

    with cluster_lanes(address) as lanes:
        assert len(lanes) == 2
        there = run_campaign(Plan(aims, tmp_path / "there", 1, cases=420), lanes, kill_midway)
    here = run_campaign(Plan(aims, tmp_path / "here", 1, cases=420), [lane])
    assert killed_at[0] < there.cases == 420
    assert there.errors == []
    assert [each.sample.case for each in there.findings] == [each.sample.case for each in here.findings]
    assert saved(tmp_path / "there") == saved(tmp_path / "here") != set()
    assert survivor.children(recursive=True) == []
