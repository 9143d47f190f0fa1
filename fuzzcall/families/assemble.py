"""Put a built-in profile's parts together into a format. Each encoder is imported only by its own formats."""

from pathlib import Path

from fuzzcall.families.folder import TokenizerFile, model_folder, named_tokens
from fuzzcall.families.format import Format
from fuzzcall.families.profile import Encoder, Profile, Source
from fuzzcall.families.renderer import Renderer, template_renderer
from fuzzcall.families.stand_in import stand_in
from fuzzcall.families.vocabulary import Vocabulary
from fuzzcall.install import archives


def assemble(profile: Profile, tokenizer: TokenizerFile | None = None) -> Format:
    """`tokenizer` replaces the one that the profile names."""
    tokenizer = tokenizer or _tokenizer(profile)
    template = (
        _file(profile.template).read_bytes().decode() if profile.template else ""
    ) + profile.template_suffix
    folder = model_folder(profile, template, tokenizer)
    vocabulary = tokenizer.load(folder / tokenizer.file)
    if encoder := profile.encoder:
        renderer = _encoder(encoder, vocabulary)
        definition = encoder.package or _file(encoder.files[0]).read_bytes().decode()
    else:
        renderer = template_renderer(template, profile.dialect, named_tokens(profile))
        definition = template
    return Format(profile, renderer, vocabulary, folder, definition, tokenizer.name)


def _file(source: Source) -> Path:
    return archives.member(source.archive, source.path)


def _tokenizer(profile: Profile) -> TokenizerFile:
    if profile.vocabulary == "stand-in":
        return stand_in(profile.tokens)
    if profile.vocabulary == "harmony":
        from fuzzcall.families.encoders import harmony

        return harmony.TOKENIZER
    from fuzzcall.families.encoders import mistral

    return mistral.tokenizer_file(profile.vocabulary)


def _encoder(encoder: Encoder, vocabulary: Vocabulary) -> Renderer:
    match encoder.name:
        case "harmony" | "harmony-recipient-first":
            from fuzzcall.families.encoders import harmony

            return harmony.renderer(recipient_first=encoder.name != "harmony")
        case "mistral":
            from fuzzcall.families.encoders import mistral

            return mistral.renderer(vocabulary)
        case "deepseek" | "kimi":
            from fuzzcall.families.encoders import archived

            files = map(_file, encoder.files)
            return (
                archived.kimi_renderer(*files)
                if encoder.name == "kimi"
                else archived.deepseek_renderer(*files)
            )
