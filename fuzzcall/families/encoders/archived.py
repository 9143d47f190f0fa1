"""Encoders that are Python files in a pinned archive: DeepSeek V3.2 and Kimi K2.6."""

import importlib
import importlib.util
import sys
from pathlib import Path
from types import ModuleType

from fuzzcall.families.renderer import Renderer
from fuzzcall.values.base import JsonObject


def deepseek_renderer(encoder_file: Path) -> Renderer:
    encoder = _import("fuzzcall_deepseek_encoder", encoder_file)

    def render(messages: list[JsonObject], tools: list[JsonObject], kwargs: JsonObject) -> str:
        system = [{"role": "system", "tools": tools}] if tools else []
        mode = "thinking" if kwargs.get("thinking") else "chat"
        return str(encoder.encode_messages([*system, *messages], thinking_mode=mode))

    return render


def kimi_renderer(encoder_file: Path, config_package: Path) -> Renderer:
    _import("pydantic_config", config_package)
    # The package's own __init__ would import an HTTP client.
    _import("renderers", encoder_file.with_name("__init__.py"), run=False)
    encoder = importlib.import_module(f"renderers.{encoder_file.stem}")
    characters = _Characters()
    by_mode = {
        thinking: encoder.KimiK25Renderer(characters, encoder.KimiK25RendererConfig(thinking=thinking))
        for thinking in (True, False)
    }

    def render(messages: list[JsonObject], tools: list[JsonObject], kwargs: JsonObject) -> str:
        ids = by_mode[kwargs.get("thinking", True)].render_ids(
            # Without the field, the encoder looks for reasoning inside the content.
            [{"reasoning_content": "", **message} for message in messages],
            tools=tools or None,
            add_generation_prompt=messages[-1]["role"] != "assistant",
        )
        return characters.decode(ids)

    return render


class _Characters:
    """A tokenizer that loses nothing, for an encoder that only returns token ids."""

    unk_token_id = None

    def __init__(self) -> None:
        self._markers: dict[int, str] = {}

    def convert_tokens_to_ids(self, token: str) -> int:
        token_id = -1 - len(self._markers)
        self._markers[token_id] = token
        return token_id

    def encode(self, text: str, add_special_tokens: bool) -> list[int]:
        return list(map(ord, text))

    def decode(self, ids: list[int]) -> str:
        return "".join(self._markers[token_id] if token_id < 0 else chr(token_id) for token_id in ids)


def _import(name: str, file: Path, run: bool = True) -> ModuleType:
    if name not in sys.modules:
        spec = importlib.util.spec_from_file_location(name, file)
        assert spec and spec.loader
        sys.modules[name] = importlib.util.module_from_spec(spec)
        if run:
            spec.loader.exec_module(sys.modules[name])
    return sys.modules[name]
