"""What fuzzcall can test: formats, what was learnt of one, and engines' parsers."""

from collections.abc import Iterator, Sequence

from fuzzcall.engines.interface import Engine
from fuzzcall.families import catalog
from fuzzcall.families.format import Format
from fuzzcall.families.profile import Profile
from fuzzcall.families.syntax import Syntax, syntax_of
from fuzzcall.report.text import aligned, visible
from fuzzcall.values.base import JsonObject


def profile_facts(profile: Profile) -> JsonObject:
    return {
        "format": profile.slug,
        "model": profile.model,
        "revision": profile.revision,
        "official": profile.official,
        "source": profile.source,
        "parsers": {engine: choice.model_dump() for engine, choice in profile.parsers.items()},
    }


def _cannot_carry(syntax: Syntax) -> Iterator[str]:
    shapes = syntax.shapes
    if not any(shape.reasoning for shape in shapes):
        yield "reasoning"
    elif not any(shape.reasoning and shape.calls for shape in shapes):
        yield "reasoning before a call"
    if not any(shape.content and shape.calls for shape in shapes):
        yield "content beside a call"
    if not any(shape.calls > 1 for shape in shapes):
        yield "a second call"
    if syntax.untyped_values:
        yield 'the difference between 3 and "3", without a schema'
    yield from (f"a value that holds {marker}" for marker in sorted(syntax.value_delimiters))


def format_facts(format: Format) -> JsonObject:
    facts = profile_facts(format.profile) | {
        "template_sha256": format.template_sha256,
        "tokenizer": format.tokenizer_name,
        "stop_tokens": list(format.stop_tokens),
    }
    if not format.profile.renders:
        return facts
    syntax = syntax_of(format)
    richest = max(syntax.shapes, key=lambda shape: (shape.calls == 1, shape.reasoning, shape.content))
    return facts | {
        "reasoning_field": format.profile.dialect.reasoning_field if syntax.reasoning_markers else None,
        "markers": sorted(syntax.markers),
        "cannot_carry": list(_cannot_carry(syntax)),
        "sample": "".join(format.render(*richest.example())),
    }


def parser_facts(engine: Engine) -> JsonObject:
    """Each registered parser, and those that no built-in format reaches."""
    registry, profiles = engine.registry(), catalog.profiles()
    facts: JsonObject = {"version": engine.version}
    for kind in ("tool", "reasoning"):
        registered: tuple[str, ...] = getattr(registry, kind)
        reached = {registry.fallback} | {
            next((name for name in getattr(choice, kind) if name in registered), None)
            for profile in profiles
            if profile.renders and (choice := profile.parsers.get(engine.name))
        }
        facts |= {
            f"{kind}_parsers": sorted(registered),
            f"{kind}_parsers_unreached": sorted({*registered} - reached),
        }
    types = set(registry.model_types)
    unreached = types - {profile.model_type for profile in profiles}
    return facts | {"model_types": sorted(types), "model_types_unreached": sorted(unreached)}


def _in_words(value: object) -> str:
    if isinstance(value, dict):
        return "; ".join(f"{key} {words}" for key, part in value.items() if (words := _in_words(part)))
    if isinstance(value, list | tuple):
        return ", ".join(value)
    return {True: "yes", False: "no"}[value] if isinstance(value, bool) else str(value or "")


def show_facts(facts: JsonObject) -> str:
    lines = {key.replace("_", " "): words for key, value in facts.items() if (words := _in_words(value))}
    width = max(map(len, lines)) + 2
    return visible("\n".join(f"{key:<{width}}" + text.replace("\n", "\\n") for key, text in lines.items()))


def show_profiles(profiles: Sequence[Profile]) -> str:
    engines = list(dict.fromkeys(engine for profile in profiles for engine in profile.parsers))
    rows: list[tuple[str, ...]] = [("format", *engines, "model")]
    for profile in profiles:
        choices = (profile.parsers.get(engine) for engine in engines)
        parsers = (choice.tool[0] if choice and choice.tool else "-" for choice in choices)
        rows.append((profile.slug, *parsers, profile.model or "-"))
    return "\n".join(aligned(rows))
