"""The published findings and their corpus still fail, on the versions that they were found on."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from fuzzcall.store import crashers
from tests.engines.servers.jobs import needs

ROOT = Path(__file__).parents[1]
PUBLISHED, CORPUS = ROOT / "crashers" / "published", ROOT / "corpus"
ENGINES = ["vllm", "sglang", "llamacpp", "transformers", pytest.param("ollama", marks=needs("ollama"))]


@pytest.mark.parametrize("engine", ENGINES)
def test_every_fixture_of_the_corpus_fails_on_its_engine(fuzzcall, engine):
    files = sorted(CORPUS.glob(f"*/{engine}.jsonl"))
    results = json.loads(fuzzcall("replay", *files, "--json").stdout)["results"]
    assert len(results) == sum(len(file.read_bytes().splitlines()) for file in files) > 0
    assert [result["id"] for result in results if result["status"] != "fail"] == []


def test_the_corpus_follows_the_fixture_spec():
    validate = [sys.executable, "-m", "canitoolcall", "validate", CORPUS]
    validated = subprocess.run(validate, capture_output=True, text=True)
    assert validated.returncode == 0, validated.stdout + validated.stderr


def test_every_published_finding_opens_and_none_can_stall_a_server():
    findings = crashers.load_all(PUBLISHED)
    assert findings
    assert not [finding.id for finding in findings if finding.denies_service]
