import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import closing, suppress
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import psutil
import pytest

from fuzzcall.engines.interface import Parsers
from fuzzcall.engines.servers import model_name, start, write_model
from fuzzcall.engines.servers.compatible import Compatible
from fuzzcall.engines.servers.endpoint import REPLAY_PORT
from fuzzcall.engines.servers.wire import Client
from fuzzcall.families import catalog
from fuzzcall.values.errors import FuzzcallError, UnsupportedError
from tests.engines.servers.jobs import CALL, QWEN, broken, calls_of, job, needs
from tests.servers import serve


@pytest.fixture(scope="module")
def qwen():
    return catalog.load(QWEN)


@pytest.fixture(scope="module")
def folder(qwen, tmp_path_factory):
    folder = tmp_path_factory.mktemp("written") / model_name(qwen)
    write_model(qwen, folder)
    return folder


@pytest.fixture
def redirector():
    """A server that redirects every request to another of its paths, and the paths that it was asked for."""
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_response(307)
            self.send_header("Location", "/elsewhere")
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", asked
        server.shutdown()


@pytest.mark.parametrize(
    ("spec", "cause"),
    [("ollama@/no/such/file", "not a program"), ("olama", "Unknown server"), ("http://", "not plain")],
)
def test_a_bad_spec_gets_one_line(spec, cause):
    with pytest.raises(FuzzcallError, match=cause):
        start(spec)


def test_a_program_that_fails_is_quoted(tmp_path):
    program = tmp_path / "ollama"
    program.write_text("#!/bin/sh\necho missing library\n")
    program.chmod(0o755)
    with pytest.raises(FuzzcallError, match=r"did not start .*missing library"):
        start(f"Ollama@{program}")


def test_a_redirect_is_not_followed(redirector):
    url, asked = redirector
    with pytest.raises(FuzzcallError, match="HTTP 307"):
        start(f"{url}/v1/")
    assert asked == ["/v1/models"]


def test_a_real_model_is_not_overwritten(qwen, tmp_path):
    (tmp_path / "config.json").write_text("mine")
    with pytest.raises(FuzzcallError, match="holds other files"):
        write_model(qwen, tmp_path)
    assert (tmp_path / "config.json").read_text() == "mine"


@needs("ollama")
def test_the_users_settings_and_proxy_are_ignored(qwen, redirector, monkeypatch, tmp_path):
    url, asked = redirector
    for name in ("http_proxy", "HTTP_PROXY", "ALL_PROXY", "OLLAMA_HOST"):
        monkeypatch.setenv(name, url)
    monkeypatch.setenv("OLLAMA_MODELS", str(tmp_path))
    with closing(start("ollama")) as first, closing(start("ollama")) as second:
        for engine in (first, second):
            assert calls_of(engine.open(qwen, Parsers()).run(job(qwen)).body) == (CALL,)
    assert (asked, list(tmp_path.iterdir())) == ([], [])


@needs("ollama")
def test_nothing_outlives_a_killed_fuzzcall():
    script = f"""
from fuzzcall.engines import interface, servers
from fuzzcall.families import catalog
engine = servers.start("ollama")
engine.open(catalog.load({QWEN!r}), interface.Parsers())
print(flush=True)
input()
"""
    with subprocess.Popen(
        [sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as owner:
        owner.stdout.readline()
        family = psutil.Process(owner.pid).children(recursive=True)
        home = Path(family[0].cwd())
        owner.kill()

    def running(process):
        with suppress(psutil.NoSuchProcess):
            return process.status() != psutil.STATUS_ZOMBIE

    assert len(family) >= 3  # keeper, server, runner
    assert eventually(lambda: not any(map(running, family)))
    assert not home.exists()


@needs("llama-server")
def test_a_url_must_run_the_chosen_formats_model(qwen, folder):
    with serve("llama-server", folder / f"{folder.name}.gguf") as url:
        # Through its chat route alone, a diverted script shows in the logprobs.
        for engine in (start(url), Compatible(Client(url.removesuffix("/v1")))):
            endpoint = engine.open(qwen, Parsers())
            assert calls_of(endpoint.run(job(qwen)).body) == (CALL,)
            assert endpoint.run(job(qwen, edit=broken)).outcome == "diverted"
            with pytest.raises(UnsupportedError, match="does not run the scripted model of qwen3-xml"):
                engine.open(catalog.load("qwen3-xml/qwen3-coder"), Parsers())


@needs("transformers-serve")
def test_serves_a_folder(qwen, folder):
    with serve("transformers-serve", folder) as url:
        assert calls_of(start(url).open(qwen, Parsers()).run(job(qwen)).body) == (CALL,)


@pytest.mark.skipif(shutil.which("curl") is None, reason="curl is not on PATH")
@pytest.mark.parametrize(
    "name",
    [
        pytest.param("ollama", marks=needs("ollama")),
        pytest.param("llama-server", marks=needs("llama-server")),
        pytest.param("transformers-serve", marks=needs("transformers-serve")),
    ],
)
def test_the_printed_commands_reproduce_a_reply(name, qwen, folder, tmp_path):
    with closing(start(name)) as engine:
        endpoint = engine.open(qwen, Parsers())
        commands = endpoint.serve_command, endpoint.curl(job(qwen))
        # fuzzcall's own environment may come first on PATH, with a `transformers` that cannot serve.
        path = f"{engine.site.place.parent}{os.pathsep}{os.environ['PATH']}"
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    serve_command, curl = (command.replace(str(REPLAY_PORT), str(port), 1) for command in commands)
    scratch = dict.fromkeys(["HOME", "TMPDIR", "HF_HUB_CACHE"], str(tmp_path))
    variables = {**scratch, "PATH": path, "HF_HUB_OFFLINE": "1", "OMP_NUM_THREADS": "1"}

    def reply():
        body = json.loads(subprocess.run(curl, shell=True, capture_output=True).stdout or "{}")
        return "choices" in body and body

    with subprocess.Popen(
        serve_command, shell=True, cwd=folder.parent, env=variables, process_group=0
    ) as shell:
        try:
            assert calls_of(eventually(reply)) == (CALL,)
            assert calls_of(start(f"http://127.0.0.1:{port}").open(qwen, Parsers()).run(job(qwen)).body) == (
                CALL,
            )
        finally:
            os.killpg(shell.pid, signal.SIGKILL)


def eventually(value):
    for _ in range(600):
        if result := value():
            return result
        time.sleep(0.25)
    return None
