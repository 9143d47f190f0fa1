"""The response template with which `transformers serve` would parse a format's real model.

The scripted model is a Llama whatever the format, so the server cannot pick a fallback by model type.
The model carries the one that the server's own release would have picked.
"""

import json
import subprocess
from functools import cache
from pathlib import Path

from fuzzcall.families.format import Format
from fuzzcall.values.base import JsonObject
from fuzzcall.values.errors import HarnessError

_ASK = """
import json, transformers
from transformers.cli.serving.utils import _RESPONSE_TEMPLATE_FALLBACKS as table
by_type = {kind: template for kinds, template in table.items() for kind in kinds}
print(json.dumps([transformers.__version__, by_type]))
"""


@cache
def release(python: Path) -> tuple[str, dict[str, JsonObject]]:
    """The version of an interpreter's transformers, and its fallback templates by model type."""
    try:
        answer = subprocess.run([python, "-P", "-c", _ASK], capture_output=True, check=True, timeout=300)
    except (OSError, subprocess.SubprocessError) as error:
        raise HarnessError(
            f"{python} cannot import the parsers of `transformers serve`: "
            "install transformers[serving] 5.17 or later there."
        ) from error
    version, templates = json.loads(answer.stdout.splitlines()[-1])
    return version, templates


def response_template(format: Format, python: Path) -> JsonObject | None:
    config = format.folder / "tokenizer_config.json"
    settings = json.loads(config.read_text(encoding="utf-8-sig")) if config.exists() else {}
    return settings.get("response_template") or release(python)[1].get(format.profile.model_type)
