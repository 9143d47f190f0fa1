import json
from pathlib import Path

import pytest

from fuzzcall.engines.interface import Parsers
from fuzzcall.engines.servers import serve, start
from fuzzcall.engines.servers.model import cached_gguf, chat_template
from fuzzcall.engines.servers.pieces import pieces_of
from fuzzcall.families import catalog
from fuzzcall.values.case import Message
from tests.engines.servers.jobs import QWEN, TOOL, job, needs

SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"


@needs("transformers-serve")
def test_a_real_model_whose_template_drops_the_tools_never_calls(fuzzcall):
    from huggingface_hub import snapshot_download

    folder = Path(snapshot_download(SMOL, allow_patterns=["*.json", "*.safetensors", "*.txt"]))
    with serve("transformers-serve", folder) as url:
        flags = ("--prompts", 1, "--temperature", 0, "--max-tokens", 60, "--concurrency", 1, "--json")
        done = fuzzcall("probe", "--base-url", url, "--model", folder, *flags)
    assert done.returncode == 0, done.stderr
    attempts = json.loads(done.stdout)["result"]["attempts"]
    assert len(attempts) == 10
    assert any(each["reply"]["content"] and not each["unjudged"] for each in attempts)
    assert not any(each["reply"]["calls"] for each in attempts)


@pytest.fixture
def llama_server():
    format = catalog.load(QWEN)
    with serve("llama-server", cached_gguf(pieces_of(format), chat_template(format))) as url:
        yield format, url


@needs("llama-server")
def test_the_stack_is_read_and_a_raw_generation_can_be_shrunk(llama_server, fuzzcall, tmp_path):
    format, url = llama_server
    endpoint = start(url).open(format, Parsers())
    bare = json.dumps({"name": TOOL.name, "arguments": {"text": "x"}})
    sample, _ = endpoint.request(job(format, Message(content=bare), thinking=False))
    (tmp_path / "samples.jsonl").write_text(json.dumps(sample))

    flags = ("--samples", "samples.jsonl", "--temperature", 0, "--concurrency", 1, "--json")
    done = fuzzcall("probe", "--base-url", url, "--model", endpoint.model, *flags)
    result = json.loads(done.stdout)["result"]
    assert result["stack"]["engine_version"]["source"] == "server"
    assert result["stack"]["template_sha256"] == {"value": format.template_sha256, "source": "server"}
    whole, streamed = result["attempts"]
    assert whole["failures"] == streamed["failures"] == ["prose"]
    raw = tmp_path / whole["raw"]
    assert raw.read_text() == bare

    flags = (
        "--tools",
        raw.with_suffix(".tools.json"),
        "--family",
        QWEN,
        "--engine",
        "llama-server",
        "--json",
    )
    shrunk = fuzzcall("shrink", raw, *flags)
    assert json.loads(shrunk.stdout)["cases"] >= 1, shrunk.stderr
