"""What an engine says of itself that is known without starting it."""

from functools import cache

from fuzzcall.values.base import Value
from fuzzcall.values.paths import DATA, shipped_toml


class Traits(Value):
    """The `[traits]` table of `strategies/engines/NAME.toml`. A user's driver has the defaults."""

    has_releases: bool = False
    """Whether fuzzcall installs it, so that what follows the @ in a spec may be a version."""
    server: str | None = None
    """The real server that runs the same parsers. A server names itself."""
    names_itself: bool = False
    """Whether that server can be recognised behind a URL."""
    takes_parser: bool = False
    """Whether the model that the server is given names its parser."""
    needs_template: bool = False
    """Whether it derives its parser from the chat template."""
    importable: bool = False
    """Whether its parsers are Python classes, which a regression test can call."""


@cache
def _shipped() -> dict[str, Traits]:
    names = (file.stem for file in (DATA / "engines").glob("*.toml"))
    return {name: Traits(**shipped_toml(f"engines/{name}")["traits"]) for name in names}


def traits_of(engine: str) -> Traits:
    return _shipped().get(engine, Traits())
