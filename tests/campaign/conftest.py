import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext

import pytest
from typer.testing import CliRunner

from fuzzcall.campaign import lanes, tasks
from fuzzcall.cli.main import app


@pytest.fixture(scope="package")
def lane():
    """A lane in this process, whose engines stay up from one test to the next."""
    with ThreadPoolExecutor(1) as executor:
        yield executor
        executor.submit(tasks.stop_engines)


@pytest.fixture
def cli(lane, tmp_path, monkeypatch):
    """The command line without the seconds that its processes take to start. Errors are raised."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(lanes, "local_lanes", lambda jobs: nullcontext([lane]))

    def run(*arguments):
        result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
        result.json = json.loads(result.stdout) if "--json" in arguments else None
        return result

    return run
