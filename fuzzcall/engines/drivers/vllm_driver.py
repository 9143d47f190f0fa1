"""vLLM's routes, set up as its API server does it, over an engine core that follows a script."""

import inspect
import os
from argparse import Namespace
from collections.abc import AsyncIterator
from contextlib import suppress
from functools import cache, cached_property
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from unittest.mock import patch

from fuzzcall.engines.drivers import serving, standins
from fuzzcall.engines.drivers.worker import (
    APIS,
    Diverted,
    Forbidden,
    Handler,
    HarnessFault,
    Json,
    Script,
    ask,
    rehearse,
)

_NOT_FOR_PARSING = ("cbor2", "cloudpickle", "cpuinfo", "lmformatenforcer", "uvloop")
_ROUTES = {
    "chat": ("openai.chat_completion", "create_chat_completion", "ChatCompletionRequest"),
    "messages": ("anthropic", "create_messages", "AnthropicMessagesRequest"),
    "responses": ("openai.responses", "create_responses", "ResponsesRequest"),
}
_GPU_CODE = ("vllm.model_executor.layers.fused_moe", "vllm.v1.executor")


class Driver:
    groups_tokens = True
    traced = ("vllm/tool_parsers/", "vllm/reasoning/", "vllm/parser/", "vllm/entrypoints/openai/parser/")
    per_format = (
        *("vllm/entrypoints/openai/chat_completion/", "vllm/entrypoints/chat_utils.py"),
        *("vllm/entrypoints/anthropic/", "vllm/entrypoints/openai/responses/"),
        *("vllm/renderers/", "vllm/tokenizers/", "vllm/v1/structured_output/"),
    )

    def __init__(self, options: Json) -> None:
        os.environ.update(VLLM_NO_USAGE_STATS="1", VLLM_CONFIGURE_LOGGING="0", VLLM_PLUGINS="")
        standins.install(_NOT_FOR_PARSING, _GPU_CODE)
        serving.economise()
        import vllm.entrypoints.launchers.api_server.app_state
        import vllm.entrypoints.openai.chat_completion.api_router
        import vllm.v1.engine.async_llm
        from vllm.tool_parsers import ToolParserManager

        self.version: str = vllm.__version__
        self.root = str(Path(vllm.__file__).parents[1])
        self._flags = _default_flags()
        if plugin := options.get("plugin"):
            ToolParserManager.import_tool_parser(plugin)

    def registry(self) -> Json:
        from vllm.reasoning import ReasoningParserManager
        from vllm.tool_parsers import ToolParserManager

        return {
            "tool": ToolParserManager.list_registered(),
            "reasoning": ReasoningParserManager.list_registered(),
            "grammars": True,
            "apis": APIS,
        }

    def parser_class(self, role: str, name: str) -> Any:
        from vllm.reasoning import ReasoningParserManager
        from vllm.tool_parsers import ToolParserManager

        tools, reasoning = ToolParserManager.get_tool_parser, ReasoningParserManager.get_reasoning_parser
        return (tools if role == "tool" else reasoning)(name)

    def open(self, model: Json) -> Handler:
        from starlette.requests import Request
        from vllm.entrypoints.serve.exception_handling.error_response import create_error_response

        with serving.opening():
            core = _Core(_config(model))
            state = _app_state(core.client, self._flags, model)
        for each in (
            state.openai_serving_chat,
            state.anthropic_serving_messages,
            state.openai_serving_responses,
        ):
            serving.keep_causes(each)
        app = SimpleNamespace(state=state)

        async def handler(body: Json, script: Script) -> Any:
            core.script = script
            if not body.get("chat_template_kwargs"):  # With a Mistral tokenizer even empty ones are refused.
                body.pop("chat_template_kwargs", None)
            route, request_type = _route(script.api)
            request = request_type.model_validate({**body, "model": model["name"]})
            try:
                return await serving.read(
                    route(request, Request({"type": "http", "headers": [], "app": app}))
                )
            except Exception as error:  # The server's exception handlers choose its status.
                failure = serving.error_reply(create_error_response(error).error.model_dump(), error)
            raise failure

        async def settings(body: Json, script: Script) -> Json:
            told = {"takes_prompt": hasattr(state.openai_serving_chat.parser_cls, "set_prompt_token_ids")}
            if not (body.get("stop") and body["stream"]):
                return told
            # Text that may begin a stop string is held back, so it no longer arrives with its tokens.
            with suppress(Exception):
                await ask(handler, {**body, "n": 1}, script, [])
            return {**told, "texts": core.texts}

        tokenizers = {"vllm.tokenizers.get_tokenizer": core.client.renderer.tokenizer}
        vars(handler).update(settings=settings, tokenizers=tokenizers)
        rehearse(handler, model["stop_ids"][0])
        return handler


@cache
def _route(api: str) -> tuple[Any, Any]:
    package, function, request_type = _ROUTES[api]
    router, protocol = (
        import_module(f"vllm.entrypoints.{package}.{name}") for name in ("api_router", "protocol")
    )
    # The wrappers watch a connection.
    return inspect.unwrap(getattr(router, function)), getattr(protocol, request_type)


def _default_flags() -> Json:
    from vllm.engine.arg_utils import AsyncEngineArgs

    moved = find_spec("vllm.entrypoints.launchers.cli_args") is None
    flags = import_module(f"vllm.entrypoints.{'common' if moved else 'launchers'}.cli_args")
    return {**vars(AsyncEngineArgs(model=".")), **vars(flags.FrontendArgs())}


def _config(model: Json) -> Any:
    from torch import nn
    from vllm.config import DeviceConfig, ModelConfig, ReasoningConfig, StructuredOutputsConfig, VllmConfig
    from vllm.model_executor.models import ModelRegistry

    class Weightless(nn.Module):  # type: ignore[misc]
        """The least that vLLM takes for a text generation model."""

        def __init__(self, vllm_config: object, prefix: str = "") -> None: ...
        def embed_input_ids(self, input_ids: object) -> None: ...
        def forward(self, input_ids: object, positions: object) -> None: ...
        def compute_logits(self, hidden_states: object) -> None: ...

    stated = serving.weightless_config(model, serving.architecture(model))
    ModelRegistry.register_model(stated.architectures[0], Weightless)
    with (
        patch("vllm.config.model.get_config", return_value=stated),
        patch("vllm.config.model._get_and_verify_dtype"),
        patch.object(ModelConfig, "_try_verify_and_update_model_config"),
        patch.object(ModelConfig, "_verify_quantization"),
        patch.object(VllmConfig, "__post_init__"),
    ):
        # vLLM's own mode for Kimi K3 only writes the prompt, and runs the vendor's remote code to do so.
        as_stated = model["tokenizer_mode"] == "mistral" or model["model_type"] == "kimi_k3"
        mode = model["tokenizer_mode"] if as_stated else "auto"
        model_config = ModelConfig(model["folder"], tokenizer_mode=mode, served_model_name=model["name"])
        stated.model_type = model["model_type"]
        config = VllmConfig(
            model_config=model_config,
            device_config=DeviceConfig("cpu"),
            structured_outputs_config=StructuredOutputsConfig(
                reasoning_parser=model["reasoning_parser"] or ""
            ),
        )
    if model["reasoning_parser"]:  # The skipped `__post_init__` does this, and a thinking budget needs it.
        config.reasoning_config = ReasoningConfig(reasoning_parser=model["reasoning_parser"])
        config.reasoning_config.initialize_token_ids(model_config)
    return config


def _app_state(client: Any, defaults: Json, model: Json) -> Any:
    from starlette.datastructures import State
    from vllm.entrypoints.launchers.api_server.app_state import init_app_state

    flags = Namespace(**defaults)
    flags.model, flags.served_model_name = model["folder"], [model["name"]]
    flags.tool_call_parser = model["tool_parser"]
    flags.enable_auto_tool_choice = bool(model["tool_parser"])
    flags.structured_outputs_config = client.vllm_config.structured_outputs_config
    state = State()
    # It never suspends, so it needs no event loop.
    for _ in init_app_state(client, state, flags, ("generate",)).__await__():
        raise HarnessFault("vLLM's start-up waits for something")
    return state


class _Core:
    """Takes the place of the engine core's process, behind vLLM's own client."""

    script: Script
    texts: list[str]
    """What the handler has been given of the last request."""
    engine_ranks_managed = (0,)
    resources = SimpleNamespace(engine_dead=False)

    def __init__(self, config: Any) -> None:
        from vllm.v1.engine import async_llm

        self._config = config
        self._added: list[Any] = []
        with patch.object(async_llm.EngineCoreClient, "make_async_mp_client", return_value=self):
            self.client = async_llm.AsyncLLM(config, executor_class=None, log_stats=False, log_requests=False)
        self.client._run_output_handler = lambda: None  # it would run ahead, and merge the script's deltas
        self.client.generate = self._generate
        size = self.client.renderer.tokenizer.max_token_id + 1
        config.model_config.hf_config.vocab_size = config.model_config.model_arch_config.vocab_size = size

    async def get_supported_tasks_async(self) -> tuple[str, ...]:
        return ("generate",)

    async def add_request_async(self, request: Any) -> None:
        self._added.append(request)

    def shutdown(self, *args: object, **kwargs: object) -> None:
        pass

    async def _generate(self, prompt: Any, params: Any, request_id: str, **extra: Any) -> AsyncIterator[Any]:
        from vllm.v1.engine import EngineCoreOutput

        processor = self.client.output_processor
        choices: list[Any] = []
        self._added, self.texts = choices, []
        queue = await self.client.add_request(request_id, prompt, params, **extra)
        try:
            steps = self._schedule(choices[0])
            self.script.start()
            for step in steps:
                with serving.feeding_tokens():
                    processor.process_outputs([EngineCoreOutput(each.request_id, **step) for each in choices])
                if (output := queue.get_nowait()) is not None:
                    self.texts += [choice.text for choice in output.outputs]
                    yield output
        finally:
            processor.abort_requests([choice.request_id for choice in choices], internal=True)

    def _schedule(self, added: Any) -> list[Json]:
        """The script's steps, as far as the scheduler and the request's grammar let them through."""
        from msgspec import msgpack, structs
        from vllm.v1.core.sched.utils import check_stop
        from vllm.v1.request import Request

        # On its way to the core a request is serialised, which renews what its parameters have cached.
        params = added.sampling_params
        added = structs.replace(
            added, sampling_params=msgpack.decode(msgpack.encode(params), type=type(params))
        )
        request = Request.from_engine_core_request(added, None)
        self.script.prompt = added.prompt_token_ids
        if self.script.finish == "length":
            request.max_tokens = sum(map(len, self.script.deltas))
        constrained = self.script.guided and request.use_structured_output
        if constrained:
            self._grammars.grammar_init(request)
            if isinstance(failure := request.structured_output_request.grammar, Exception):
                raise Diverted(f"the request's grammar cannot be checked: {failure}")
        steps: list[Json] = []
        for delta in self.script.deltas:
            for count, token in enumerate(delta, 1):
                request.append_output_token_ids(token)
                if constrained and not self._grammars.accept_tokens(request, [token]):
                    raise Forbidden(request.num_output_tokens - 1)
                if check_stop(request, self._config.model_config.max_model_len):
                    end = {"finish_reason": request.get_finished_reason(), "stop_reason": request.stop_reason}
                    return [*steps, {"new_token_ids": delta[:count], **end}]
            steps.append({"new_token_ids": delta})
        raise HarnessFault("vLLM does not stop at the script's last token")

    @cached_property
    def _grammars(self) -> Any:
        from vllm.v1.structured_output import StructuredOutputManager

        with standins.calls_forbidden(False):  # it prepares a mask of logits, which is never used
            return StructuredOutputManager(self._config)
