import math
import os
import signal
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import pytest

from fuzzcall.engines import worker_engine
from fuzzcall.engines.interface import Parsers
from fuzzcall.engines.specs import start_engine
from fuzzcall.families import catalog
from fuzzcall.values.errors import FuzzcallError, HarnessError, UnsupportedError
from fuzzcall.values.exchange import Job

TOY = str(Path(__file__).with_name("toy_driver.py"))
FORMAT = "qwen3-hermes/qwen3-hybrid"
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs /proc and RLIMIT_AS")


@pytest.fixture(scope="module")
def engine():
    with closing(start_engine(TOY)) as engine:
        yield engine


@pytest.fixture(scope="module")
def do(engine):
    endpoint = engine.open(catalog.load(FORMAT), Parsers(tool="first"))

    def do(action, cpu_limit=0.1, trace=False, **body):
        return endpoint.run(Job({"do": action, **body}, [[1]], cpu_limit=cpu_limit, trace=trace))

    # The first answer in each mode tells the engine how little warm-up a new fork needs.
    do("echo")
    do("echo", stream=True)
    return do


def running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def eventually(condition):
    for _ in range(2400):
        if condition():
            return True
        time.sleep(0.05)
    return False


def test_awkward_values_cross_unharmed(do):
    body = do("echo", text="\ud83d\ude00\udc00\0", big=10**5000, nan=math.nan, zero=-0.0).body
    assert body["text"] == "\ud83d\ude00\udc00\0"
    assert body["big"] == 10**5000
    assert math.isnan(body["nan"])
    assert math.copysign(1, body["zero"]) == -1


def test_an_engines_own_types_arrive_as_json_would_send_them(do):
    assert do("enum_reply").body == {"colour": "red"}


def test_reset_forgets_earlier_requests(engine, do):
    engine.reset()
    assert [do("count").body["served"] for _ in range(2)] == [1, 2]
    engine.reset()
    assert do("count").body["served"] == 1


def test_an_error_before_the_first_token_is_a_refusal(do):
    response = do("refuse")
    assert (response.outcome, response.error) == ("refused", "bad request")


@pytest.mark.parametrize("action", ["divide", "in_executor"])
def test_an_exception_names_its_site(do, action):
    response = do(action)
    assert (response.outcome, response.site) == ("raised", "toy_driver.py:divide")
    assert response.error == "ZeroDivisionError: division by zero"


def test_an_error_chunk_takes_the_site_of_the_logged_exception(do):
    response = do("log_and_reply", stream=True)
    assert (response.outcome, response.error, response.site) == ("raised", "oops", "toy_driver.py:divide")
    assert response.chunks == [{"n": 1}]


@pytest.mark.parametrize("action", ["spin", "spin_in_c", "backtrack"])
def test_a_hang_names_the_loop_and_the_next_job_is_answered(do, action):
    response = do(action)
    assert (response.outcome, response.site) == ("hang", f"toy_driver.py:{action}")
    assert do("echo").outcome == "answered"


def test_a_hung_stream_keeps_its_chunks(do):
    response = do("stream_then_spin", stream=True, trace=True)
    assert (response.outcome, response.chunks) == ("hang", [{"n": 1}])


def test_waiting_is_no_hang_until_the_wall_clock_runs_out(do, monkeypatch):
    assert do("nap", seconds=0.4).outcome == "answered"
    monkeypatch.setattr(worker_engine, "WALL_SECONDS", 0.1)
    monkeypatch.setattr(worker_engine, "WALL_PER_CPU_SECOND", 0)
    assert do("nap", seconds=600).outcome == "hang"


@linux_only
def test_running_out_of_memory_counts_though_the_engine_swallows_it(engine, do):
    engine.reset()
    assert do("hoard", cpu_limit=60).outcome == "memory"
    assert do("echo").outcome == "answered"


def test_a_death_that_repeats_is_reported_with_its_site(do):
    response = do("abort")
    assert (response.outcome, response.site) == ("died", "toy_driver.py:abort")
    assert "signal 6" in response.error
    assert do("echo").outcome == "answered"


def test_a_death_that_does_not_repeat_is_our_error(do, tmp_path):
    with pytest.raises(HarnessError, match="not again"):
        do("abort_once", mark=str(tmp_path / "died"))


def test_a_swallowed_fault_is_still_our_error(do):
    with pytest.raises(HarnessError, match="a stand-in was called"):
        do("swallow_fault")
    assert do("echo").outcome == "answered"


def test_the_log_holds_one_job(do):
    assert do("chatter").body == do("chatter").body


def test_arcs_tell_branches_apart(engine, do):
    left, right = (do("branch", trace=True, left=left).arcs for left in (True, False))
    assert [engine.source_line(file, line).strip() for file, _, line in left - right] == [
        'return {"took": "left"}'
    ]
    assert not do("branch", left=True).arcs


def test_parser_overrides_are_checked(engine):
    format = catalog.load(FORMAT)
    assert engine.open(format, Parsers(tool="FIRST", reasoning="think")).parsers == Parsers(
        tool="first", reasoning="think"
    )
    with pytest.raises(FuzzcallError, match=r"--tool-parser frist: .* did you mean first"):
        engine.open(format, Parsers(tool="frist"))
    with pytest.raises(UnsupportedError, match="pass --tool-parser"):
        engine.open(format, Parsers())
    with pytest.raises(UnsupportedError, match="missing package"):
        engine.open(format, Parsers(tool="second"))


@linux_only
def test_endpoints_outlive_a_killed_parent(do):
    os.kill(do("count").body["group"], signal.SIGKILL)
    with pytest.raises(HarnessError, match="the worker died"):
        do("abort")
    assert do("count").body["served"] == 1


@linux_only
def test_workers_keep_out_of_our_process_group_and_end_on_close():
    with closing(start_engine(TOY)) as engine:
        endpoint = engine.open(catalog.load(FORMAT), Parsers(tool="first"))
        body = endpoint.run(Job({"do": "count"}, [[1]])).body
    assert body["group"] != os.getpgrp()
    assert not running(body["fork"])
    assert not running(body["group"])


@linux_only
def test_a_busy_worker_dies_with_a_killed_host(tmp_path):
    mark = tmp_path / "pids"
    host = f"""
from fuzzcall.engines import interface, specs
from fuzzcall.families import catalog
from fuzzcall.values.exchange import Job
endpoint = specs.start_engine({TOY!r}).open(catalog.load({FORMAT!r}), interface.Parsers(tool="first"))
endpoint.run(Job(dict(do="announce_and_sleep", mark={str(mark)!r}), [[1]]))
"""
    with subprocess.Popen([sys.executable, "-c", host]) as process:
        announced = eventually(lambda: mark.exists() and mark.read_text())
        process.kill()
    assert announced
    assert eventually(lambda: not any(map(running, mark.read_text().split())))
