"""Model folders without weights, which an engine loads as it would a real model."""

import hashlib
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from fuzzcall.families.profile import Profile
from fuzzcall.families.vocabulary import JsonVocabulary, Vocabulary
from fuzzcall.install.cache import build_once
from fuzzcall.values.base import JsonObject
from fuzzcall.values.paths import cache_dir

# Raise this when the files that a folder holds change.
_LAYOUT = 1


@dataclass(frozen=True)
class TokenizerFile:
    name: str
    """What results record as the tokenizer."""
    identity: str
    """Differs whenever the content does, and is cheaper to get."""
    content: Callable[[], bytes]
    file: str = "tokenizer.json"
    load: Callable[[Path], Vocabulary] = JsonVocabulary
    as_json: Callable[[], bytes] | None = None
    """The same vocabulary as a `tokenizer.json`, for engines that cannot read `file`."""


def model_folder(profile: Profile, template: str, tokenizer: TokenizerFile) -> Path:
    def build(draft: Path) -> None:
        draft.mkdir()
        (draft / tokenizer.file).write_bytes(tokenizer.content())
        if tokenizer.as_json:
            (draft / "tokenizer.json").write_bytes(tokenizer.as_json())
        (draft / "chat_template.jinja").write_bytes(template.encode())
        ids = tokenizer.load(draft / tokenizer.file).added
        for name, settings in _configs(profile, ids, tokenizer).items():
            (draft / name).write_text(json.dumps(settings, indent=2), encoding="utf-8")

    inputs = [
        _LAYOUT,
        profile.model_type,
        profile.tokens.model_dump(),
        template,
        tokenizer.identity,
        profile.tokenizer_settings,
    ]
    digest = hashlib.sha256(json.dumps(inputs).encode()).hexdigest()
    return build_once(cache_dir() / "models" / digest[:16], build)


def named_tokens(profile: Profile) -> JsonObject:
    """The tokens that a template can ask for by name."""
    named = {"bos_token": profile.tokens.bos, "eos_token": profile.tokens.stop[0]}
    return {name: token for name, token in named.items() if token}


def _configs(profile: Profile, ids: Mapping[str, int], tokenizer: TokenizerFile) -> dict[str, JsonObject]:
    generation = {
        "bos_token_id": ids.get(profile.tokens.bos or ""),
        "eos_token_id": [ids[token] for token in profile.tokens.stop],
    }
    has_json = tokenizer.file == "tokenizer.json" or tokenizer.as_json
    loader = {"tokenizer_class": "PreTrainedTokenizerFast"} if has_json else {}
    return {
        "config.json": {"model_type": profile.model_type},
        "generation_config.json": generation,
        "tokenizer_config.json": {
            **loader,
            **named_tokens(profile),
            **profile.tokenizer_settings,
            "clean_up_tokenization_spaces": False,
        },
    }
