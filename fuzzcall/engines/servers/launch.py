"""From an engine's spec to its server."""

import os
import shutil
from collections.abc import Callable
from pathlib import Path

from fuzzcall.engines.servers import transformers_serve
from fuzzcall.engines.servers.compatible import Compatible
from fuzzcall.engines.servers.engine import Server
from fuzzcall.engines.servers.llama_server import LlamaServer
from fuzzcall.engines.servers.ollama import Ollama
from fuzzcall.engines.servers.process import Site
from fuzzcall.engines.servers.transformers_serve import TransformersServe
from fuzzcall.engines.servers.wire import Client, SilenceError, plain_url
from fuzzcall.values.errors import FuzzcallError

_SERVERS: dict[str, tuple[str, Callable[[Path], Server]]] = {
    Ollama.name: ("ollama", Ollama),
    LlamaServer.name: ("llama-server", LlamaServer),
    TransformersServe.name: ("transformers", TransformersServe),
}


def start(spec: str, notify: Callable[[str], object] = lambda _: None) -> Server:
    """The engine for `NAME`, `NAME@PATH` or a URL."""
    spec = spec.strip()
    if spec.lower().startswith(("http://", "https://")):
        return _connect(Client(plain_url(spec, "--engine").removesuffix("/v1")))
    name, binary = find(spec)
    notify(f"Starting {binary}")
    server = _SERVERS[name][1](binary)
    try:
        server.version  # noqa: B018 - a program that cannot run should fail now
    except SilenceError as error:
        server.close()
        raise server.site.lost(error) from error
    return server


def find(spec: str) -> tuple[str, Path]:
    """The name and the program of `NAME` or `NAME@PATH`."""
    name, _, path = spec.partition("@")
    name = name.lower()
    if name not in _SERVERS:
        raise FuzzcallError(f"Unknown server {spec!r}: use {', '.join(_SERVERS)} or a URL.")
    program = _SERVERS[name][0]
    candidates = [Path(path).expanduser()] if path else [Path(each, program) for each in os.get_exec_path()]
    for candidate in map(Path.absolute, candidates):
        if shutil.which(candidate) and (
            name != TransformersServe.name or transformers_serve.can_serve(candidate)
        ):
            return name, candidate
    problem = f"{path} is not a program" if path else f"PATH has no `{program}`"
    if name == TransformersServe.name:
        problem += " with torch and transformers[serving] beside it"
    raise FuzzcallError(f"{spec}: {problem}. Install it, or name it as {name}@/path/to/{program}.")


def _connect(client: Client) -> Server:
    """Ollama and llama-server are told by their own routes, which allow a stricter check of the script."""
    try:
        models = client.send("/v1/models", seconds=30)
        if not models.ok:
            raise FuzzcallError(
                f"{client.root}/v1/models answers HTTP {models.status}: "
                "give the final address of an OpenAI-compatible server that needs no key."
            )
        if "build_info" in client.send("/props").body:
            return LlamaServer(client)
        if "version" in client.send("/api/version").body:
            return Ollama(client)
    except SilenceError as error:
        raise Site(client).lost(error) from error
    return Compatible(client)
