import json
from contextlib import closing
from pathlib import Path

import pytest

from fuzzcall.engines.interface import Parsers
from fuzzcall.engines.servers import start
from fuzzcall.engines.servers.model import cached_gguf, chat_template
from fuzzcall.engines.servers.pieces import pieces_of
from fuzzcall.families import catalog
from fuzzcall.values.case import Call, Message
from tests.engines.servers.jobs import QWEN, TOOL, job, needs
from tests.servers import serve

SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"


@needs("transformers-serve")
def test_a_real_model_is_probed(fuzzcall, tmp_path):
    from huggingface_hub import snapshot_download

    folder = Path(snapshot_download(SMOL, allow_patterns=["*.json", "*.safetensors", "*.txt"]))
    sample = {
        "messages": [{"role": "user", "content": "What is the capital of France?"}],
        "tools": [TOOL.wire()],
    }
    (tmp_path / "samples.jsonl").write_text(json.dumps(sample))
    with serve("transformers-serve", folder) as url:
        flags = ("--samples", "samples.jsonl", "--temperature", 0, "--max-tokens", 30, "--json")
        done = fuzzcall("probe", "--base-url", url, "--model", folder, *flags)
    assert done.returncode == 0, done.stderr
    attempts = json.loads(done.stdout)["result"]["attempts"]
    assert [("Paris" in each["reply"]["content"], each["unjudged"]) for each in attempts] == [(True, "")] * 2


@needs("ollama")
def test_what_a_model_gets_wrong_is_classified_through_a_real_parser(fuzzcall, tmp_path):
    format = catalog.load("qwen3-hermes/qwen3-instruct-2507")
    outputs = {
        "prose": Message(content='note(text="x")'),
        "invalid_payload": Message(calls=(Call(name="note", arguments={"rank": "high"}),)),
        "unknown_name": Message(calls=(Call(name="jot", arguments={"text": "x"}),)),
        "type_drift": Message(calls=(Call(name="note", arguments={"rank": "7"}),)),
    }
    with closing(start("ollama")) as server:
        endpoint = server.open(format, Parsers())
        samples = [json.dumps(endpoint.request(job(format, message))[0]) for message in outputs.values()]
        (tmp_path / "samples.jsonl").write_text("\n".join(samples))
        flags = ("--model", endpoint.model, "--samples", "samples.jsonl", "--temperature", 0, "--json")
        done = fuzzcall("probe", "--base-url", f"{endpoint.client().root}/v1", *flags)
    result = json.loads(done.stdout)["result"]
    assert [each["failures"] for each in result["attempts"]] == [[name] for name in outputs for _ in range(2)]
    assert result["stack"]["parser"] == {"value": endpoint.parsers.tool, "source": "server"}
    assert result["stack"]["model_revision"]["source"] == "server"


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
