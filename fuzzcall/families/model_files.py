"""Read the template and tokenizer of a model folder or a Hub repo. None of the model's code runs."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tokenizers import AddedToken, Tokenizer

from fuzzcall.values.base import JsonObject
from fuzzcall.values.errors import FuzzcallError

_REPO = re.compile(r"(?P<repo>\w[\w.-]*/[\w.-]+)(@(?P<revision>.+))?")
_TEMPLATES = ("additional_chat_templates/tool_use.jinja", "chat_template.jinja")
_SETTINGS = ("config.json", "generation_config.json", "special_tokens_map.json", "tokenizer_config.json")


@dataclass(frozen=True)
class ModelFiles:
    origin: str
    """An absolute path, or `repo@commit`."""
    repo: str | None
    revision: str | None
    model_type: str
    template: str
    tokenizer: Tokenizer
    named_tokens: dict[str, str]
    stop_tokens: tuple[str, ...]
    """As the configuration declares them."""
    response_settings: JsonObject
    """How the model tells transformers to parse its output."""


def read_model(name: str) -> ModelFiles:
    folder, repo, revision = _locate(name)
    config, generation, token_map, settings = (_json(folder / file) for file in _SETTINGS)
    template = _template(folder, settings)
    if not template:
        raise FuzzcallError(
            f"{name} has no chat template: add a chat_template.jinja, or name an instruct model."
        )
    named = {
        key: text
        for key, value in (token_map | settings).items()
        if key.endswith("_token") and isinstance(text := _content(value), str)
    }
    tokenizer = _tokenizer(name, folder, settings)
    added = {token_id: token.content for token_id, token in tokenizer.get_added_tokens_decoder().items()}
    declared = generation.get("eos_token_id", config.get("eos_token_id"))
    stop_ids = declared if isinstance(declared, list) else [declared]
    stops = [named.get("eos_token"), *(added.get(each) for each in stop_ids if isinstance(each, int))]
    return ModelFiles(
        origin=f"{repo}@{revision}" if repo else str(folder),
        repo=repo,
        revision=revision,
        model_type=str(config.get("model_type", "llama")),
        template=template,
        tokenizer=tokenizer,
        named_tokens=named,
        stop_tokens=tuple(dict.fromkeys(stop for stop in stops if stop and stop in added.values())),
        response_settings={key: value for key, value in settings.items() if key.startswith("response_")},
    )


def _locate(name: str) -> tuple[Path, str | None, str | None]:
    folder = Path(name).expanduser()
    if name and folder.is_dir():
        return folder.resolve(), None, None
    if folder.is_file():
        raise FuzzcallError(
            f"{name} is a file: give --model the folder that holds the template and tokenizer."
        )
    match = _REPO.fullmatch(name)
    if match is None:
        raise FuzzcallError(
            f"{name!r} is neither a folder nor a Hugging Face repo (owner/name): check the path."
        )
    snapshot = _download(match["repo"], match["revision"])
    return snapshot, match["repo"], snapshot.name


def _download(repo: str, revision: str | None) -> Path:
    """The snapshot's folder, which is named for its commit."""
    from huggingface_hub import snapshot_download
    from huggingface_hub.errors import GatedRepoError, RepositoryNotFoundError, RevisionNotFoundError
    from huggingface_hub.utils.tqdm import disable_progress_bars

    disable_progress_bars()
    wanted = [*_TEMPLATES, *_SETTINGS, "chat_template.json", "tokenizer.json"]
    try:
        return Path(snapshot_download(repo, revision=revision, allow_patterns=wanted))
    except GatedRepoError as error:
        raise FuzzcallError(f"{repo} is gated: accept its terms on Hugging Face and set HF_TOKEN.") from error
    except RevisionNotFoundError as error:
        raise FuzzcallError(f"{repo} has no revision {revision!r}: check it, or leave it out.") from error
    except RepositoryNotFoundError as error:
        raise FuzzcallError(
            f"{repo} is no folder here and no repo that Hugging Face shows: check the name, or set HF_TOKEN."
        ) from error
    except Exception as error:  # the client lets its HTTP library's errors through
        raise FuzzcallError(
            f"Cannot fetch {repo} from Hugging Face ({type(error).__name__}): check the name and the "
            "network, or give --model a folder."
        ) from error


def _template(folder: Path, settings: JsonObject) -> str | None:
    for file in _TEMPLATES:
        if (folder / file).is_file():
            return _text(folder / file)
    inline = _json(folder / "chat_template.json").get("chat_template") or settings.get("chat_template")
    if isinstance(inline, list):
        by_name = {entry.get("name"): entry.get("template") for entry in inline if isinstance(entry, dict)}
        inline = by_name.get("tool_use") or by_name.get("default")
    return inline if isinstance(inline, str) else None


def _tokenizer(name: str, folder: Path, settings: JsonObject) -> Tokenizer:
    file = folder / "tokenizer.json"
    if not file.is_file():
        raise FuzzcallError(
            f"{name} has no tokenizer.json, and fuzzcall runs no tokenizer code of a model's: "
            "save a fast tokenizer into a folder beside the template, and give --model that."
        )
    definition = _text(file)
    try:
        tokenizer = Tokenizer.from_str(definition)
        # transformers adds the tokens that only the settings list.
        for _, token in sorted(
            settings.get("added_tokens_decoder", {}).items(), key=lambda item: int(item[0])
        ):
            if tokenizer.token_to_id(token["content"]) is None:
                tokenizer.add_tokens([AddedToken(**token)])
    except Exception as error:  # tokenizers raises nothing narrower
        raise FuzzcallError(f"{file} does not load as a tokenizer ({error}): fetch it again.") from error
    return tokenizer


def _content(token: Any) -> Any:
    return token.get("content") if isinstance(token, dict) else token


def _text(file: Path) -> str:
    try:
        return file.read_text(encoding="utf-8-sig")
    except (OSError, UnicodeDecodeError) as error:
        raise FuzzcallError(f"Cannot read {file} as UTF-8 text: {error}.") from error


def _json(file: Path) -> JsonObject:
    if not file.is_file():
        return {}
    try:
        settings = json.loads(_text(file))
    except json.JSONDecodeError as error:
        raise FuzzcallError(
            f"{file}, line {error.lineno}: not JSON ({error.msg}). Repair the file."
        ) from error
    if not isinstance(settings, dict):
        raise FuzzcallError(f"{file} does not hold a JSON object. Repair the file.")
    return settings
