"""Which of an engine's parsers read a format."""

from difflib import get_close_matches

from fuzzcall.engines.interface import Engine, Parsers
from fuzzcall.engines.traits import traits_of
from fuzzcall.families.profile import Profile
from fuzzcall.values.errors import FuzzcallError, UnsupportedError


def choose_parsers(engine: Engine, profile: Profile, overrides: Parsers) -> Parsers:
    """The user's overrides, else the first of the profile's names that the engine registers."""
    registry = engine.registry()
    label = f"{engine.name} {engine.version}"
    # A model of the user's may bring its own parser along.
    if registry.model_types and profile.model_type not in registry.model_types and not profile.origin:
        raise UnsupportedError(f"{label} has no response template for {profile.slug}.")
    if traits_of(engine.name).needs_template and not profile.renders:
        raise UnsupportedError(f"{label} derives its parser from a template, and {profile.slug} has none.")
    if not registry.tool and not registry.reasoning:
        return overrides  # The engine picks its own.

    def choose(kind: str) -> str | None:
        registered: tuple[str, ...] = getattr(registry, kind)
        if override := getattr(overrides, kind):
            return _registered_name(override, registered, kind, label)
        names: tuple[str, ...] = getattr(profile.parsers.get(engine.name), kind, ())
        chosen = next((name for name in names if name in registered), None)
        if names and not chosen:
            raise UnsupportedError(f"{label} has no {kind} parser {' or '.join(names)} for {profile.slug}.")
        return chosen

    chosen = Parsers(tool=choose("tool") or registry.fallback, reasoning=choose("reasoning"))
    if chosen.tool is None:
        raise UnsupportedError(f"No tool parser of {label} is known for {profile.slug}: pass --tool-parser.")
    return chosen


def _registered_name(name: str, registered: tuple[str, ...], kind: str, label: str) -> str:
    if name in registered:
        return name
    by_lower_case = {known.lower(): known for known in registered}
    if name.lower() in by_lower_case:
        return by_lower_case[name.lower()]
    close = get_close_matches(name.lower(), registered, n=1)
    advice = f"did you mean {close[0]}?" if close else "`fuzzcall engines` lists them."
    raise FuzzcallError(f"--{kind}-parser {name}: {label} has no such parser; {advice}")
