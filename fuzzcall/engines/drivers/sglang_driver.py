"""SGLang's handlers, set up as its server does it."""

from functools import cache, partial
from itertools import pairwise
from pathlib import Path
from typing import Any

from fuzzcall.engines.drivers import serving, standins
from fuzzcall.engines.drivers.sglang_scheduler import Scheduler
from fuzzcall.engines.drivers.worker import (
    APIS,
    Handler,
    Json,
    Script,
    rehearse,
)

_NOT_FOR_PARSING = (
    "IPython",
    "blake3",
    "einops",
    "setproctitle",
    "torchvision",
    "triton",
    "uvicorn",
    "uvloop",
)
_GPU_CODE = (
    "sglang.srt.layers",
    "sglang.srt.distributed",
    "sglang.srt.configs.utils",
    "sglang.srt.managers.multimodal_processor",
)


class Driver:
    groups_tokens = True
    traced = ("sglang/srt/function_call/", "sglang/srt/parser/")
    per_format = (
        *("sglang/srt/entrypoints/openai/", "sglang/srt/entrypoints/anthropic/"),
        *(
            "sglang/srt/entrypoints/harmony_utils.py",
            "sglang/srt/entrypoints/context.py",
            "sglang/srt/constrained/",
        ),
    )

    def __init__(self, options: Json) -> None:
        standins.install(_NOT_FOR_PARSING, _GPU_CODE)
        serving.economise()
        import sglang
        import sglang.srt.entrypoints.openai.serving_chat
        import sglang.srt.managers.detokenizer_manager
        import sglang.srt.managers.scheduler_components.output_streamer
        import sglang.srt.parser.template_manager
        from sglang.srt import runtime_context

        self.version: str = sglang.__version__
        self.root = str(Path(sglang.__file__).parents[1])
        self._context = runtime_context.get_context()
        self._server_args = self._context.override_server_args(device="cpu").install()
        if hasattr(runtime_context, "SpawnRanks"):
            runtime_context.publish(self._server_args, role="scheduler", ranks=runtime_context.SpawnRanks(0))
        self._flags: Json = {}

    def registry(self) -> Json:
        from sglang.srt.function_call.function_call_parser import FunctionCallParser
        from sglang.srt.parser.reasoning_parser import ReasoningParser

        return {
            "tool": sorted(FunctionCallParser.ToolCallParserEnum),
            "reasoning": sorted(ReasoningParser.DetectorMap),
            "grammars": True,
            "apis": APIS,
        }

    def parser_class(self, role: str, name: str) -> Any:
        from sglang.srt.function_call.function_call_parser import FunctionCallParser
        from sglang.srt.parser.reasoning_parser import ReasoningParser

        return (FunctionCallParser.ToolCallParserEnum if role == "tool" else ReasoningParser.DetectorMap)[
            name
        ]

    def open(self, model: Json) -> Handler:
        from sglang.srt.entrypoints.openai.protocol import ChatCompletionRequest
        from sglang.srt.parser.template_manager import TemplateManager

        flags = {
            "model_path": model["folder"],
            "tokenizer_path": model["folder"],
            "served_model_name": model["name"],
            "tool_call_parser": model["tool_parser"],
            "reasoning_parser": model["reasoning_parser"],
            "grammar_backend": "xgrammar",
        }
        self._launch_with(flags)
        with serving.opening():
            scheduler = Scheduler(self._server_args, model)
            templates = TemplateManager()
            templates.initialize_templates(tokenizer_manager=scheduler.manager, model_path=model["folder"])
            chat = scheduler.manager.serving_chat_class(scheduler.manager, templates)
        serving.keep_causes(chat)
        route_of = cache(partial(_route, chat, templates))

        async def handler(body: Json, script: Script) -> Any:
            self._launch_with(flags)
            scheduler.script = script
            route, request_type = route_of(script.api)
            return await serving.read(
                route(request_type.model_validate({**body, "model": model["name"]}), None)
            )

        async def settings(body: Json, script: Script) -> Json:
            self._launch_with(flags)
            scheduler.script = script
            request = ChatCompletionRequest.model_validate({**body, "model": model["name"], "n": 1})
            asked, request = chat._convert_to_internal_request(request)
            so_far = ["", *[output["text"] async for output in scheduler.manager.generate_request(asked)]]
            return {
                "texts": [now[len(before) :] for before, now in pairwise(so_far)],
                "force_reasoning": templates.force_reasoning or chat._get_reasoning_from_request(request),
            }

        vars(handler).update(
            settings=settings, tokenizers={"transformers.AutoTokenizer.from_pretrained": scheduler.tokenizer}
        )
        rehearse(handler, model["stop_ids"][0])
        return handler

    def _launch_with(self, flags: Json) -> None:
        """SGLang keeps its flags in a global, and one process serves many formats."""
        if flags is not self._flags:
            self._context.override("fuzzcall", **flags)
            self._flags = flags


def _route(chat: Any, templates: Any, api: str) -> tuple[Any, Any]:
    """The API's handler, built as the HTTP server builds it, and the type of its requests."""
    from sglang.srt.entrypoints.openai import protocol

    if api == "messages":
        from sglang.srt.entrypoints.anthropic.protocol import AnthropicMessagesRequest
        from sglang.srt.entrypoints.anthropic.serving import AnthropicServing

        return AnthropicServing(chat).handle_messages, AnthropicMessagesRequest
    if api == "responses":
        from sglang.srt.entrypoints.openai.serving_responses import OpenAIServingResponses

        responses = OpenAIServingResponses(
            chat.tokenizer_manager, templates, enable_prompt_tokens_details=True
        )
        serving.keep_causes(responses)
        return responses.create_responses, protocol.ResponsesRequest
    return chat.handle_request, protocol.ChatCompletionRequest
