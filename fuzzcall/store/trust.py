"""A stored file may come from a stranger, so it never chooses code to run or an address to reach."""

import re
from pathlib import Path

from fuzzcall.engines import specs
from fuzzcall.families.named_models import was_named
from fuzzcall.values.errors import FuzzcallError
from fuzzcall.values.finding import Aim

_NAME = re.compile(r"[a-z][\w-]*", re.IGNORECASE)


def _name(spec: str) -> str:
    return spec.strip().partition("@")[0].lower()


def is_harmless(spec: str) -> bool:
    """Whether an engine spec is a bare name or a pinned release."""
    return _NAME.fullmatch(spec) is not None or specs.is_release(spec)


def require_trusted_model(aim: Aim) -> None:
    """Loading a model may reach the Hub with the user's token, and renders a template."""
    if aim.model and not was_named(aim.model):
        raise FuzzcallError(
            f"It was found with the model {aim.model}, and a stored file may not choose a repo or a "
            "template. If you trust that model, name it once with --model."
        )


def trusted_aim(aim: Aim, engine: str | None, plugin: Path | str | None) -> Aim:
    """A stored aim, with the user's `--engine` and `--tool-parser-plugin` in place of its own."""
    require_trusted_model(aim)
    if engine is None and not is_harmless(aim.engine):
        raise FuzzcallError(
            f"It was found on {aim.engine}, and a stored file may not choose code or an address. "
            "If you trust that engine, name it with --engine."
        )
    if engine is not None and _name(engine) != _name(aim.engine):
        # Parser names and plugins mean nothing to another engine.
        aim = aim.but(tool_parser=None, reasoning_parser=None, plugin=None)
    if aim.plugin and not plugin:
        raise FuzzcallError(
            f"It was found with the plugin {aim.plugin}, and a stored file may not choose code. "
            "If you trust that file, name it with --tool-parser-plugin."
        )
    return aim.but(engine=engine or aim.engine, plugin=str(plugin) if plugin else None)
