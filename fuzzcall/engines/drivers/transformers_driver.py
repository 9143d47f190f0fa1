"""The chat and Responses handlers of `transformers serve`, over a model that follows a script."""

import asyncio
import inspect
import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import transformers  # First, so that an environment without it says so.

# isort: split
import numpy
from fastapi import HTTPException
from transformers.cli.serving import chat_completion, model_manager, response, utils

from fuzzcall.engines.drivers.worker import (
    Diverted,
    ErrorReply,
    Json,
    Script,
    Unsupported,
    rehearse,
    sse_chunks,
)

# These differ between releases, and the one that is installed beside fuzzcall is not the one that runs.
_library: Any = transformers
_serving: Any = utils
_models: Any = model_manager
_chat: Any = chat_completion
_responses: Any = response

# Qwen3-Coder writes XML, but has the model type of a fallback that reads JSON. Every call would fail, and
# only the model's own folder can tell whether it brings a response template that would be used instead.
_OTHER_SYNTAX = {("qwen2", "qwen3-xml")}


class Driver:
    groups_tokens = False
    traced = (
        "transformers/utils/chat_parsing/",
        "transformers/cli/serving/utils.py",
        "transformers/cli/serving/chat_completion.py",
    )

    def __init__(self, options: Json) -> None:
        self.version = transformers.__version__
        self.root = str(Path(transformers.__file__).parents[1])
        if not hasattr(_serving, "_RESPONSE_TEMPLATE_FALLBACKS"):
            raise ImportError(f"transformers {self.version} serves no response templates")
        if not _chat.is_serve_available():
            raise ImportError("transformers serve needs fastapi, openai, pydantic and uvicorn")

    def registry(self) -> Json:
        model_types = [each for types in _serving._RESPONSE_TEMPLATE_FALLBACKS for each in types]
        return {"model_types": model_types, "apis": ("chat", "responses")}

    def open(self, model: Json) -> "Route":
        parser = self._parser_name(model)
        route = Route(model, parser)
        rehearse(route, model["stop_ids"][0])
        return route

    def _parser_name(self, model: Json) -> str:
        """Read from the files, because loading a tokenizer only to refuse it is slow."""
        settings = Path(model["folder"], "tokenizer_config.json")
        if settings.is_file() and json.loads(settings.read_bytes()).get("response_template"):
            return "response_template"
        fallbacks = _serving._RESPONSE_TEMPLATE_FALLBACKS
        name: str | None = next((types[0] for types in fallbacks if model["model_type"] in types), None)
        if name is None or (name, model["family"]) in _OTHER_SYNTAX:
            raise Unsupported(f"transformers {self.version} has no response template for {model['slug']}.")
        return name


class Route:
    """POST /v1/chat/completions and /v1/responses."""

    def __init__(self, model: Json, parser: str) -> None:
        self.parsers = {"tool": parser, "reasoning": parser}
        self._model = ScriptedModel(model)
        self.tokenizers = {"transformers.AutoTokenizer.from_pretrained": self._model.tokenizer}
        state = _serving.GenerationState()
        # Since 5.25 the model lives in a process of its own, and before that on a thread.
        place = _in_process if hasattr(_models, "EngineClient") else _on_thread
        manager = place(self._model, state)
        self._handlers = {
            "chat": _chat.ChatCompletionHandler(manager, state),
            "responses": _responses.ResponseHandler(manager, state),
        }

    async def __call__(self, body: Json, script: Script) -> Any:
        model = self._model
        model.follow(script)
        handler, body = self._handlers[script.api], dict(body)
        self._decline_unless_scriptable(body, handler._unused_fields)
        if script.api == "responses":  # Only the server's own flag can set these for this route.
            handler.chat_template_kwargs = body.pop("chat_template_kwargs", {})
        limit = "max_tokens" if script.api == "chat" else "max_output_tokens"
        body |= {"model": model.name, limit: len(model.tokens) + (script.finish == "stop")}
        try:
            reply = await handler.handle_request(body, "request")
        except HTTPException as error:
            raise ErrorReply(error.detail, error.status_code) from error
        return sse_chunks(reply.body_iterator) if body.get("stream") else json.loads(reply.body)

    def settings(self, body: Json, script: Script) -> Json:
        return {"takes_ids": "tokenizer" in inspect.signature(_serving.ResponseParser).parameters}

    def _decline_unless_scriptable(self, body: Json, ignored: set[str]) -> None:
        if "n" in ignored and body.get("n", 1) > 1:
            raise Diverted("transformers serve states that it ignores n")
        if "tool_choice" in ignored and body.get("tool_choice") == "none":
            raise Diverted("transformers serve states that it ignores tool_choice")
        if stops := body.get("stop"):
            output = self._model.tokenizer.decode(self._model.tokens)
            if any(stop in output for stop in ([stops] if isinstance(stops, str) else stops)):
                raise Diverted("transformers applies stop strings inside generate(), which is scripted")


class Inputs(dict[str, Any]):
    """A prompt's arrays, in the place of tensors."""

    def to(self, device: object) -> "Inputs":
        return self


class ScriptedModel:
    device = "cpu"

    def __init__(self, model: Json) -> None:
        self.name: str = model["name"]
        self.config = _library.PretrainedConfig()
        self.config.model_type = model["model_type"]
        self.generation_config = _library.GenerationConfig(eos_token_id=model["stop_ids"])
        self.tokenizer = _library.AutoTokenizer.from_pretrained(model["folder"], config=self.config)
        self.tokenizer.apply_chat_template = partial(self._prompt, self.tokenizer.apply_chat_template)
        self.follow(Script([]))

    def _prompt(self, render: Callable[..., Any], *args: Any, **kwargs: Any) -> Inputs:
        inputs = Inputs(render(*args, **{**kwargs, "return_tensors": "np"}))
        self.script.prompt = inputs["input_ids"][0]
        return inputs

    def follow(self, script: Script) -> None:
        self.script = script
        self.tokens = [token for delta in script.deltas for token in delta]

    @contextmanager
    def generating(self) -> Iterator[None]:
        self.script.start()
        try:
            yield
        except Exception as error:
            self.script.note(error)  # The server keeps only the text of what a streamer raises.
            raise

    def generate(self, input_ids: Any, streamer: Any = None, **settings: object) -> Any:
        with self.generating():
            if streamer:
                streamer.put(input_ids)
                for token in self.tokens:
                    streamer.put(numpy.array([token]))
                streamer.end()
        return numpy.array([[*input_ids[0], *self.tokens]])


def _in_process(model: ScriptedModel, state: Any) -> Any:
    """A model manager whose real client reaches the script instead of the model's process."""

    async def send_request(method: str, args: object, streamer: Any = None) -> list[int]:
        with model.generating():
            for token in model.tokens if streamer else ():
                streamer.put_token(token)
                if not streamer._queue.empty():
                    await asyncio.sleep(0)  # The server sends text before the next token arrives.
        return model.tokens

    loader = SimpleNamespace(
        load_config=lambda name: (model.config, model.generation_config),
        load_processor=lambda name: model.tokenizer,
    )
    client = _models.EngineClient(model.name, loader, state)
    client._send_request = send_request
    return SimpleNamespace(get_engine=lambda name: client)


def _on_thread(model: ScriptedModel, state: Any) -> Any:
    """A model manager that holds the scripted model, with the real generate manager less its thread."""

    async def async_submit(function: Callable[..., Any], **kwargs: object) -> Any:
        return function(**kwargs)

    manager = object.__new__(_serving.GenerateManager)
    manager._thread = SimpleNamespace(submit=lambda function: function(), async_submit=async_submit)
    state.get_manager = lambda name, use_cb: manager
    return SimpleNamespace(
        force_model=None,
        process_model_name=lambda name: name,
        load_model_and_processor=lambda name, **options: (model, model.tokenizer),
        get_model_modality=lambda model, processor: _serving.Modality.LLM,
    )
