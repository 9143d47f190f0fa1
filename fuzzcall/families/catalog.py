"""The built-in formats, and the way to any other."""

import tomllib
from collections.abc import Iterable
from difflib import get_close_matches
from functools import cache
from pathlib import Path

from pydantic import ValidationError

from fuzzcall.families.format import Format
from fuzzcall.families.profile import Profile
from fuzzcall.values.errors import FuzzcallError
from fuzzcall.values.finding import Aim
from fuzzcall.values.paths import DATA


@cache
def profiles() -> tuple[Profile, ...]:
    return tuple(_read(file) for file in sorted((DATA / "profiles").glob("*/*.toml")))


def select(names: Iterable[str] = ()) -> list[Profile]:
    """The profiles that families (`deepseek`), slugs (`deepseek/v31`) and repos name. No names means all."""
    chosen = {profile.slug: profile for name in names for profile in _named(name)}
    return list(chosen.values() or profiles())


def for_model(repo_id: str, family: str | None = None) -> list[Profile]:
    """The profiles of the formats that a model writes. `family` breaks a tie."""
    matches = [
        profile
        for profile in profiles()
        if repo_id.casefold()
        in (model.casefold() for model in (profile.model, *profile.other_models) if model)
    ]
    return [profile for profile in matches if profile.family == family] or matches


def for_served_name(name: str) -> list[Profile]:
    """As `for_model`, for a request's `model`. A server may know a repo by its folder or by its last part."""
    last_part = name.strip().rstrip("/").rpartition("/")[2].casefold()
    return for_model(name.strip()) or [
        profile
        for profile in profiles()
        for model in (profile.model, *profile.other_models)
        if model and model.rpartition("/")[2].casefold() == last_part
    ]


def load(slug: str) -> Format:
    """A built-in format. It fetches what it needs on first use."""
    profile, *others = _named(slug)
    if others:
        slugs = ", ".join(each.slug for each in (profile, *others))
        raise FuzzcallError(f"The family {slug!r} has several formats: name one of {slugs}.")
    return _load(profile.slug)


@cache
def load_model(repo_or_dir: str | Path) -> Format:
    """The format of a model folder, or of a Hub repo written as `owner/name` or `owner/name@revision`."""
    from fuzzcall.families.any_model import learn_format

    return learn_format(str(repo_or_dir))


def load_aimed(aim: Aim) -> Format:
    return load_model(aim.model) if aim.model else load(aim.format)


@cache
def _load(slug: str) -> Format:
    from fuzzcall.families.assemble import assemble

    return assemble(_named(slug)[0])


def _named(name: str) -> list[Profile]:
    wanted = name.strip().casefold()
    if found := [profile for profile in profiles() if wanted in (profile.family, profile.slug)]:
        return found
    if found := for_model(wanted):
        return found
    known = {each for profile in profiles() for each in (profile.family, profile.slug)}
    close = sorted(each for each in known if wanted and wanted in each)[:3] or get_close_matches(
        wanted, known
    )
    if "/" in wanted and wanted.partition("/")[0] not in known:
        raise FuzzcallError(f"No built-in format is known for {name!r}: pass it as --model to learn its own.")
    hint = f"try {' or '.join(close)}, or " if close else ""
    raise FuzzcallError(f"Unknown family {name!r}: {hint}run `fuzzcall families` for the list.")


def _read(file: Path) -> Profile:
    try:
        facts = tomllib.loads(file.read_text(encoding="utf-8-sig"))
        return Profile.model_validate({"family": file.parent.name, "name": file.stem, **facts})
    except tomllib.TOMLDecodeError as error:
        raise FuzzcallError(f"{file} is not valid TOML: {error}.") from error
    except ValidationError as error:
        first = error.errors()[0]
        key = ".".join(map(str, first["loc"]))
        raise FuzzcallError(f"{file}: {key}: {first['msg']}. See docs/families.md for the keys.") from error
