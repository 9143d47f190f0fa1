"""Ollama, through its OpenAI-compatible and Anthropic-compatible routes."""

import hashlib
import shlex
import time
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from fuzzcall.engines.interface import Parsers, Registry
from fuzzcall.engines.servers.endpoint import (
    BROKE_OFF,
    NOT_EMITTED,
    REPLAY_PORT,
    ServerEndpoint,
    accepted,
)
from fuzzcall.engines.servers.engine import Server
from fuzzcall.engines.servers.model import cached_gguf
from fuzzcall.engines.servers.modelfile import (
    LEGACY,
    Modelfile,
    modelfiles,
    opens_thought_after_results,
    thinks,
)
from fuzzcall.engines.servers.pieces import BLANK, Pieces
from fuzzcall.engines.servers.process import LOOPBACK, PORT, Launch, Site
from fuzzcall.engines.servers.weights import CONTEXT
from fuzzcall.engines.servers.wire import CHAT, Answer, Client, error_text
from fuzzcall.families import catalog
from fuzzcall.families.format import Format
from fuzzcall.values.base import JsonObject
from fuzzcall.values.errors import DiscardError, HarnessError, UnsupportedError
from fuzzcall.values.exchange import Api, Response

# Ollama cannot list its parsers, so it is asked about these and about those that profiles name.
_OTHER_PARSERS = (
    "cogito functiongemma gemma4-no-thinking glm-ocr laguna lfm2 lfm2-thinking nemotron-3-nano olmo3 "
    "qwen3-vl-instruct qwen3-vl-thinking"
)
_RUNNER_ERRORS = ("llama runner", "model runner", "model failed to load", "model requires more")
_UNLOAD_SECONDS = 10


def _launch(binary: Path) -> Launch:
    variables = {
        "OLLAMA_HOST": f"{LOOPBACK}:{PORT}",
        "OLLAMA_NO_CLOUD": "1",
        "OLLAMA_VULKAN": "0",
        "OLLAMA_CONTEXT_LENGTH": str(CONTEXT),
        "OLLAMA_MAX_LOADED_MODELS": "8",
        "OLLAMA_NUM_PARALLEL": "1",
        "GOMAXPROCS": "2",
    }
    return Launch((str(binary), "serve"), variables, health="/api/version")


def _create(client: Client, name: str, pieces: Pieces, modelfile: Modelfile) -> None:
    weights = cached_gguf(pieces, None).read_bytes()
    digest = f"sha256:{hashlib.sha256(weights).hexdigest()}"
    client.send(f"/api/blobs/{digest}", weights)
    request = {"model": name, "files": {"model.gguf": digest}, "stream": False, **modelfile.fields()}
    answer = client.send("/api/create", {**request, "parameters": {"num_thread": 1, "num_gpu": 0}})
    if not answer.ok:
        raise HarnessError(f"Ollama rejects the model {name} ({error_text(answer.body)}): try 0.24 or later.")


def _capabilities(client: Client, name: str) -> list[str]:
    return list(client.send("/api/show", {"model": name}).body.get("capabilities", ()))


class Ollama(Server):
    name = "ollama"

    @cached_property
    def version(self) -> str:
        return str(self.site.client(_launch).send("/api/version").body.get("version", "unknown"))

    def registry(self) -> Registry:
        return self._registry

    @cached_property
    def _registry(self) -> Registry:
        if isinstance(self.site.place, Client):
            return super().registry()
        choices = (profile.parsers.get(self.name) for profile in catalog.profiles())
        names = {LEGACY, *_OTHER_PARSERS.split()}.union(*(choice.tool for choice in choices if choice))
        return super().registry().but(tool=tuple(sorted(filter(self._has, names))), fallback=LEGACY)

    def _has(self, parser: str) -> bool:
        """Ollama accepts any name, but offers tools only if it knows it."""
        if parser == LEGACY:
            return True
        client = self.site.client(_launch)
        _create(client, "blank", BLANK, Modelfile(parser))
        return "tools" in _capabilities(client, "blank")

    def _endpoint(self, format: Format, parsers: Parsers) -> ServerEndpoint:
        if isinstance(self.site.place, Client):
            return OllamaEndpoint(self.site, format, None)
        for modelfile in modelfiles(format, parsers.tool):
            if self._has(modelfile.parser):
                return OllamaEndpoint(self.site, format, modelfile)
        named = f"named {parsers.tool!r} " if parsers.tool else ""
        raise UnsupportedError(f"Ollama {self.version} has no parser {named}for {format.slug}.")


class OllamaEndpoint(ServerEndpoint):
    def __init__(self, site: Site, format: Format, modelfile: Modelfile | None) -> None:
        """Without a Modelfile, the user has created the model."""
        super().__init__(site, format)
        self._modelfile = modelfile
        create = shlex.join(["ollama", "create", self.model, "-f", f"{self.model}/Modelfile"])
        self.serve_command = (
            f'(export OLLAMA_HOST={LOOPBACK}:{REPLAY_PORT} OLLAMA_MODELS="$(mktemp -d)" OLLAMA_NO_CLOUD=1; '
            f"(sleep 5; {create}) & ollama serve)"
        )
        if modelfile:
            self.model += f":{hashlib.sha256(repr(modelfile).encode()).hexdigest()[:8]}"
        shown = self.send("/api/show", {"model": self.model}).body
        if "error" in shown:
            raise self.not_loaded(error_text(shown))
        self._can_think = "thinking" in shown.get("capabilities", ())
        lines = str(shown.get("modelfile")).splitlines()
        named = (line.removeprefix("PARSER ") for line in lines if line.startswith("PARSER "))
        self.parsers = Parsers(tool=next(named, LEGACY))

    def client(self) -> Client:
        client = self.site.client(_launch)
        if self._modelfile and self.model not in self.site.models:
            _create(client, self.model, self.pieces, self._modelfile)
            self.site.models.add(self.model)
        return client

    def send(self, path: str, body: JsonObject | None = None) -> Answer:
        answer = super().send(path, body)
        error = error_text(answer.body) if answer.status >= 500 else ""
        # No parser runs in the runner, so its failure is no finding.
        if error.startswith(_RUNNER_ERRORS):
            raise HarnessError(f"Ollama cannot run {self.model} ({error[:200]!r}): check its installation.")
        return answer

    def express(self, body: JsonObject) -> JsonObject:
        request = super().express(body)
        thinking = thinks(self.format, request.pop("chat_template_kwargs", None) or {})
        if thinking and body["messages"][-1]["role"] == "tool" and opens_thought_after_results(self.format):
            raise DiscardError("only the vendor's template opens this turn's thought")
        if self._can_think:
            return request if thinking else {**request, "reasoning_effort": "none"}
        if thinking:
            raise DiscardError("the parser has no thinking switch")
        return request

    def express_in(self, api: Api, body: JsonObject) -> JsonObject:
        request = super().express_in(api, body)
        thinking = thinks(self.format, request.pop("chat_template_kwargs", None) or {})
        if not self._can_think:
            request.pop("thinking", None)
        elif not thinking:
            request |= (
                {"thinking": {"type": "disabled"}} if api == "messages" else {"reasoning": {"effort": "none"}}
            )
        return request

    def say(self, body: JsonObject) -> str:
        answer = self.send(CHAT, {**body, "_debug_render_only": True})
        if answer.status == 400 and "unmarshal" in str(answer.body) and ".tools" in str(answer.body):
            raise DiscardError("the server cannot express this schema")
        raw = {
            "model": self.model,
            "prompt": accepted(answer).get("_debug_info", {}).get("rendered_template", ""),
            "raw": True,
            "think": False,
            "stream": False,
            "options": {"temperature": 0, "num_predict": body["max_tokens"]},
        }
        generated = accepted(self.send("/api/generate", raw))
        if not generated.get("done"):
            raise DiscardError("the server cuts output that repeats itself")
        return str(generated.get("response"))

    def verify(self, body: JsonObject, script: list[int]) -> None:
        if self.say(body) != self.spoken(script):
            raise DiscardError(NOT_EMITTED)

    def ask(self, body: JsonObject, api: Api = "chat") -> Response:
        response = super().ask(body, api)
        finished = (
            response.chunks is None
            or api != "chat"
            or any(
                choice.get("finish_reason")
                for chunk in response.chunks
                for choice in chunk.get("choices", ())
            )
        )
        if response.outcome == "answered" and finished:
            return response
        self._unload()
        if response.outcome == "answered" or response.error == BROKE_OFF:
            # This route turns an error in a stream into an empty chunk. The unstreamed reply names it.
            whole = self.ask({**body, "stream": False}, api)
            if whole.outcome != "answered":
                return replace(response, outcome=whole.outcome, error=whole.error)
        return response

    def _unload(self) -> None:
        """After a parser's error the model answers no request until it has been unloaded."""
        self.send("/api/generate", {"model": self.model, "keep_alive": 0})
        deadline = time.monotonic() + _UNLOAD_SECONDS
        names = (self.model, f"{self.model}:latest")
        while any(each["name"] in names for each in self.send("/api/ps").body.get("models", ())):
            if time.monotonic() > deadline:
                self.site.stop()
                return
            time.sleep(0.02)
