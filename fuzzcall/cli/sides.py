"""Which engine a run tests, and which it compares that with."""

from pathlib import Path

from fuzzcall.cli.shared import notify
from fuzzcall.engines import revisions, specs
from fuzzcall.values.errors import FuzzcallError


def head_and_base(
    engines: list[str] | None, base: str | None, plugin: Path | None, atheris: bool, needs_base: bool
) -> tuple[list[str], revisions.Base | None]:
    """Two versions of one engine are a base and a head, in that order."""
    engines = list(dict.fromkeys(engines or [specs.DEFAULT]))
    if base is None and len(engines) == 2 and not atheris and len(set(map(specs.name_of, engines))) == 1:
        base, *engines = engines
    if base is None:
        if needs_base:
            raise FuzzcallError("--markdown and --show-changed describe a comparison. Add --base.")
        return engines, None
    if len(engines) > 1:
        raise FuzzcallError("--base is compared with one engine. Pass one --engine.")
    if atheris:
        raise FuzzcallError("--base runs the same cases twice, which --mode atheris cannot. Leave one out.")
    specs.check(engines[0])
    return engines, revisions.resolve(base.strip(), engines[0], plugin, notify)
