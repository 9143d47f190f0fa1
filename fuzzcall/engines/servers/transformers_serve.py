"""`transformers serve`. One server takes every format, and gives each model a process of its own."""

import shlex
import subprocess
from pathlib import Path

from fuzzcall.engines.interface import Parsers, Registry
from fuzzcall.engines.servers.compatible import ChatEndpoint
from fuzzcall.engines.servers.endpoint import REPLAY_PORT, ServerEndpoint
from fuzzcall.engines.servers.engine import Server
from fuzzcall.engines.servers.model import cached_folder, chat_template
from fuzzcall.engines.servers.pieces import pieces_of
from fuzzcall.engines.servers.process import LOOPBACK, PORT, Launch, Site
from fuzzcall.engines.servers.response_template import release, response_template
from fuzzcall.engines.servers.wire import Client
from fuzzcall.families.format import Format
from fuzzcall.values.base import JsonObject
from fuzzcall.values.errors import UnsupportedError
from fuzzcall.values.exchange import Api

_MOST_MODELS = 4
_HAS_SERVING = (
    "from importlib.util import find_spec; assert all(map(find_spec, ['torch', 'fastapi', 'uvicorn']))"
)


def can_serve(binary: Path) -> bool:
    """fuzzcall's own environment has a `transformers` program too, but no torch."""
    try:
        return (
            subprocess.run([_python(binary), "-P", "-c", _HAS_SERVING], capture_output=True).returncode == 0
        )
    except OSError:
        return False


def _python(binary: Path) -> Path:
    return binary.resolve().with_name("python")


def arguments(port: int | str = PORT) -> tuple[str, ...]:
    return ("--host", LOOPBACK, "--port", str(port), "--device", "cpu")


def launch(model: Path | None, binary: Path) -> Launch:
    pinned = [str(model)] if model else ["--model-timeout", "-1"]
    # It lists its cache for /v1/models, and fails if there is none.
    return Launch((str(binary), "serve", *pinned, *arguments()), {"HF_HUB_CACHE": "."})


class TransformersServe(Server):
    name = "transformers-serve"

    def __init__(self, binary: Path) -> None:
        super().__init__(binary)
        self._python = _python(binary)

    @property
    def version(self) -> str:
        return release(self._python)[0]

    def registry(self) -> Registry:
        return Registry(apis=("chat", "responses"))

    def _endpoint(self, format: Format, parsers: Parsers) -> ServerEndpoint:
        template, responses = chat_template(format), response_template(format, self._python)
        if template is None or responses is None:
            raise UnsupportedError(f"transformers {self.version} has no response template for {format.slug}.")
        return TransformersEndpoint(self.site, format, cached_folder(pieces_of(format), template, responses))


class TransformersEndpoint(ChatEndpoint):
    parsers = Parsers(tool="response_template")

    def __init__(self, site: Site, format: Format, folder: Path) -> None:
        super().__init__(site, format)
        self.serve_command = shlex.join(["transformers", "serve", self.model, *arguments(REPLAY_PORT)])
        self.model = str(folder)

    def express_in(self, api: Api, body: JsonObject) -> JsonObject:
        """The route refuses template arguments. Where they mattered, the script will not be sighted."""
        return super().express_in(api, {key: body[key] for key in body if key != "chat_template_kwargs"})

    def client(self) -> Client:
        client = self.site.client(lambda binary: launch(None, binary))
        if self.model not in self.site.models:
            if len(self.site.models) >= _MOST_MODELS:
                client.send("/reset", {})
                self.site.models.clear()
            # Loading imports torch, which must not count against a job's time.
            client.send("/load_model", {"model": self.model})
            self.site.models.add(self.model)
        return client
