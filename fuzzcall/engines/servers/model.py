"""The scripted model of a format, in the cache or in a user's folder."""

import hashlib
import json
import re
import sys
from collections.abc import Callable
from pathlib import Path

from fuzzcall.engines.servers.modelfile import modelfiles
from fuzzcall.engines.servers.pieces import Pieces, pieces_of
from fuzzcall.engines.servers.response_template import response_template
from fuzzcall.families.format import Format
from fuzzcall.install.cache import build_once
from fuzzcall.values.base import JsonObject
from fuzzcall.values.errors import FuzzcallError
from fuzzcall.values.paths import cache_dir

# Raise this when the weights or the files change.
_LAYOUT = 1


def model_name(format: Format) -> str:
    """What a server calls the model, and the folder in which `serve_command` looks for it."""
    return "fuzzcall-" + re.sub(r"[^a-z0-9.]+", "-", format.slug.lower())[:60].strip("-.")


def chat_template(format: Format) -> str | None:
    file = format.folder / "chat_template.jinja"
    return file.read_bytes().decode() if file.exists() else None


def write_model(format: Format, folder: Path, ollama_parser: str | None = None) -> None:
    """Fill a folder with the Hugging Face files, NAME.gguf and, if Ollama can parse it, a Modelfile."""
    from fuzzcall.engines.servers import files

    pieces, template, weights = pieces_of(format), chat_template(format), f"{model_name(format)}.gguf"
    responses = response_template(format, Path(sys.executable))
    try:
        folder.mkdir(parents=True, exist_ok=True)
        # The files have the names that a real model's have.
        if any(folder.iterdir()) and not (folder / weights).exists():
            raise FuzzcallError(f"{folder} holds other files: name a new or empty folder.")
        files.write_gguf(folder / weights, pieces, template)
        files.write_hugging_face(folder, pieces, template, responses)
        for modelfile in modelfiles(format, ollama_parser)[:1]:
            (folder / "Modelfile").write_text(modelfile.text(weights), encoding="utf-8")
    except OSError as error:
        raise FuzzcallError(f"Cannot write {folder}: {error.strerror}. Name a writable folder.") from error


def cached_gguf(pieces: Pieces, template: str | None) -> Path:
    from fuzzcall.engines.servers.files import write_gguf

    return _cached(".gguf", pieces, [template], lambda file: write_gguf(file, pieces, template))


def cached_folder(pieces: Pieces, template: str, responses: JsonObject) -> Path:
    from fuzzcall.engines.servers.files import write_hugging_face

    return _cached(
        "", pieces, [template, responses], lambda path: write_hugging_face(path, pieces, template, responses)
    )


def _cached(suffix: str, pieces: Pieces, more: list[object], build: Callable[[Path], None]) -> Path:
    inputs = [_LAYOUT, pieces.ordinary(), pieces.added, pieces.twins[0], pieces.stop, pieces.bos, more]
    digest = hashlib.sha256(json.dumps([*inputs, sorted(pieces.special), sorted(pieces.control)]).encode())
    return build_once(cache_dir() / "scripted" / f"{digest.hexdigest()[:16]}{suffix}", build)
