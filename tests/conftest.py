import signal
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from fuzzcall.trials.target import Targets

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

# A shell starts background jobs with SIGINT ignored, and the tests of Ctrl-C would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


_STARTS_A_PROCESS = {"targets", "fuzzcall", "lane"}
_OF_ENGINES = Path(__file__).parent / "engines"


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if _STARTS_A_PROCESS.intersection(item.fixturenames) or item.path.is_relative_to(_OF_ENGINES):
            item.add_marker("engine")


@pytest.fixture(scope="session", autouse=True)
def private_folder(tmp_path_factory):
    """Keeps private findings out of the real home."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FUZZCALL_PRIVATE", str(tmp_path_factory.mktemp("private")))
        yield


@pytest.fixture(scope="session")
def targets():
    with Targets() as opened:
        yield opened


@pytest.fixture
def fuzzcall(tmp_path):
    """Runs the command line in a scratch folder."""

    def run(*arguments, **options):
        command = [sys.executable, "-m", "fuzzcall", *map(str, arguments)]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=900, **options)

    return run
