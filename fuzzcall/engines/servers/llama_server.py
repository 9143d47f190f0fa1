"""llama.cpp's server. It holds one model, and starts fast enough to be restarted for each format."""

import shlex
from functools import cached_property
from pathlib import Path

from fuzzcall.engines.interface import Parsers, Registry
from fuzzcall.engines.servers.endpoint import (
    NOT_EMITTED,
    PLAIN_REQUEST,
    REPLAY_PORT,
    ForbiddenError,
    ServerEndpoint,
    accepted,
    rejection,
)
from fuzzcall.engines.servers.engine import Server
from fuzzcall.engines.servers.model import cached_gguf, chat_template
from fuzzcall.engines.servers.pieces import BLANK, PARTIAL
from fuzzcall.engines.servers.process import LOOPBACK, PORT, Launch, Site, StartError
from fuzzcall.engines.servers.wire import CHAT, Client
from fuzzcall.families.format import Format
from fuzzcall.values.base import JsonObject
from fuzzcall.values.errors import DiscardError


def arguments(model: Path | str, port: int | str = PORT) -> tuple[str, ...]:
    return ("--model", str(model), "--host", LOOPBACK, "--port", str(port), "--jinja")


def launch(model: Path, binary: Path) -> Launch:
    frugal = ("--threads", "1", "--parallel", "1", "--n-gpu-layers", "0", "--cache-ram", "0", "--offline")
    # The variable makes /slots show what was generated, which a parser's error reply does not.
    return Launch((str(binary), *arguments(model), *frugal), {"LLAMA_SERVER_SLOTS_DEBUG": "1"})


class LlamaServer(Server):
    name = "llama-server"

    @cached_property
    def version(self) -> str:
        client = self.site.client(lambda binary: launch(cached_gguf(BLANK, None), binary))
        return str(client.send("/props").body.get("build_info", "unknown"))

    def registry(self) -> Registry:
        return super().registry().but(grammars=True)

    def _endpoint(self, format: Format, parsers: Parsers) -> ServerEndpoint:
        return LlamaEndpoint(self.site, format)


class LlamaEndpoint(ServerEndpoint):
    tool_choices = ("auto", "none", "required")

    def __init__(self, site: Site, format: Format) -> None:
        super().__init__(site, format)
        self.serve_command = shlex.join(
            ["llama-server", *arguments(f"{self.model}/{self.model}.gguf", REPLAY_PORT)]
        )

    @cached_property
    def _weights(self) -> Path:
        template = chat_template(self.format)
        if template is None:
            raise self.not_loaded("the format has no Jinja template")
        return cached_gguf(self.pieces, template)

    def client(self) -> Client:
        return self.site.client(lambda binary: launch(self._weights, binary))

    def check(self) -> None:
        try:
            super().check()
        except StartError as error:
            raise self.not_loaded("it does not load this template") from error
        self.send(CHAT, {**self.express(PLAIN_REQUEST), "max_tokens": 1})
        self.parsers = Parsers(tool=self._slot().get("params", {}).get("chat_format"))

    def say(self, body: JsonObject) -> str:
        raw = {key: body[key] for key in ("model", "temperature", "max_tokens")}
        return str(accepted(self.send("/completion", {**raw, "prompt": self._prompt(body)})).get("content"))

    def verify(self, body: JsonObject, script: list[int]) -> None:
        answer = self.send(CHAT, {**body, "logprobs": True, "top_logprobs": 1})
        if answer.ok and "choices" in answer.body:
            [choice] = answer.body["choices"]
            count = answer.body["usage"]["completion_tokens"]
            ids = [entry["id"] for entry in (choice.get("logprobs") or {}).get("content", ())]
            listed = self._listed(script)
            emitted = count == len(script) and ids == [script[at] for at in listed]
            # A script that is misplaced goes wrong at its very first token.
            if other := next((at for at, token in zip(listed, ids, strict=False) if script[at] != token), 0):
                raise ForbiddenError(other)
        elif "exceed_context_size" in str(answer.body):
            raise DiscardError("the prompt is too long")
        elif 400 <= answer.status < 500:
            raise rejection(answer)
        else:
            self._prompt(body)  # a template's error has the same status as a parser's
            generated = self._slot().get("generated")
            visible = self.pieces.visible
            emitted = generated is not None and visible(generated) == visible(self.pieces.text(script))
        if not emitted:
            raise DiscardError(NOT_EMITTED)

    def _listed(self, script: list[int]) -> list[int]:
        """The positions of the tokens that get a logprob: one that ends inside a character does not."""
        return [
            end - 1
            for end in range(1, len(script) + 1)
            if not self.pieces.text(script[max(0, end - 4) : end]).endswith(PARTIAL)
        ]

    def last_prompt(self) -> str | None:
        return self._slot().get("prompt")

    def _prompt(self, body: JsonObject) -> str:
        return str(accepted(self.send("/apply-template", body)).get("prompt"))

    def _slot(self) -> JsonObject:
        """The slot that served the last request, if the server shows it."""
        slots = self.send("/slots").json
        return max(slots, key=lambda slot: slot.get("id_task", -1)) if isinstance(slots, list) else {}
