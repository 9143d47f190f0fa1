"""Put a built-in profile's parts together into a format."""

import hashlib

from fuzzcall.families import archives
from fuzzcall.families.folder import TokenizerFile, model_folder, named_tokens
from fuzzcall.families.format import Format
from fuzzcall.families.profile import Profile, Source
from fuzzcall.families.renderer import Renderer, template_renderer
from fuzzcall.families.stand_in import stand_in_json


def assemble(profile: Profile, tokenizer: TokenizerFile | None = None) -> Format:
    """`tokenizer` replaces the one that the profile names."""
    tokenizer = tokenizer or _tokenizer(profile)
    template = _read(profile.template) if profile.template else None
    folder = model_folder(profile, template, tokenizer)
    renderer, rendered_by = _renderer(profile, template)
    return Format(
        profile,
        renderer,
        tokenizer.load(folder / tokenizer.file),
        folder,
        template_sha256=hashlib.sha256(rendered_by.encode()).hexdigest(),
        tokenizer_name=tokenizer.name,
    )


def _read(source: Source) -> str:
    return archives.member(source.archive, source.path).read_bytes().decode()


def _tokenizer(profile: Profile) -> TokenizerFile:
    if profile.vocabulary == "harmony":
        from fuzzcall.families.encoders import harmony

        return harmony.TOKENIZER
    definition = stand_in_json(profile.tokens.flags())
    return TokenizerFile("fuzzcall stand-in", identity=definition, content=definition.encode)


def _renderer(profile: Profile, template: str | None) -> tuple[Renderer | None, str]:
    """The renderer, and the text whose hash stands for it."""
    if template is None:
        return None, ""
    return template_renderer(template, profile.dialect, named_tokens(profile)), template
