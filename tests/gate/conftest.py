import pytest

from scripts.mutants.bench import RELEASES
from tests.campaign.conftest import cli, lane  # noqa: F401
from tests.gate.checkout import Checkout


@pytest.fixture(scope="package")
def _vllm(tmp_path_factory):
    return Checkout(RELEASES["vllm"], tmp_path_factory.mktemp("vllm"))


@pytest.fixture
def vllm(_vllm, lane):  # noqa: F811
    yield _vllm
    _vllm.restore(lane)
