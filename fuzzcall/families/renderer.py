"""What turns a conversation into text: a chat template here, a vendor's encoder in `encoders`."""

import json
import os
from collections.abc import Callable
from functools import cache, lru_cache
from typing import Any

from fuzzcall.families.profile import Dialect
from fuzzcall.values.base import JsonObject

Renderer = Callable[[list[JsonObject], list[JsonObject], JsonObject], str]
"""Takes OpenAI messages, tools and template arguments. Prompts for a turn unless the assistant is last."""


def template_renderer(template: str, dialect: Dialect, variables: JsonObject) -> Renderer:
    """Renders in transformers' sandbox. `variables` are the tokenizer's named tokens, such as `bos_token`."""

    def render(messages: list[JsonObject], tools: list[JsonObject], kwargs: JsonObject) -> str:
        (text,), _ = _render_jinja_template()(
            conversations=[[_in_dialect(message, dialect) for message in messages]],
            tools=tools or None,
            chat_template=template,
            add_generation_prompt=messages[-1]["role"] != "assistant",
            **variables,
            **kwargs,
        )
        return str(text)

    return render


def turn_renderer(
    prompt: Callable[[list[JsonObject], list[JsonObject]], str], turn: Callable[[JsonObject], str]
) -> Renderer:
    """For an encoder that writes the prompt, from messages and tools, apart from the turn that follows it."""

    @lru_cache(maxsize=8)
    def cached_prompt(context: str) -> str:
        return prompt(*json.loads(context))

    def render(messages: list[JsonObject], tools: list[JsonObject], _kwargs: JsonObject) -> str:
        if messages[-1]["role"] != "assistant":
            return cached_prompt(json.dumps([messages, tools]))
        return cached_prompt(json.dumps([messages[:-1], tools])) + turn(messages[-1])

    return render


def _in_dialect(message: JsonObject, dialect: Dialect) -> JsonObject:
    message = dict(message)
    if "reasoning_content" in message:
        message[dialect.reasoning_field] = message.pop("reasoning_content")
    if "tool_calls" in message and dialect.arguments == "object":
        message["tool_calls"] = [
            call | {"function": call["function"] | {"arguments": json.loads(call["function"]["arguments"])}}
            for call in message["tool_calls"]
        ]
    return message


@cache
def _render_jinja_template() -> Any:
    # Otherwise the import warns that torch is missing.
    os.environ.setdefault("TRANSFORMERS_NO_ADVISORY_WARNINGS", "1")
    from transformers.utils.chat_template_utils import render_jinja_template

    return render_jinja_template
