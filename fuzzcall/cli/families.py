"""`fuzzcall families`."""

from typing import Annotated

import typer

from fuzzcall.cli import options


def command(
    name: Annotated[str | None, typer.Argument(metavar="[NAME]", help="A family or a format.")] = None,
    model: options.Model = None,
    json: options.Json = False,
) -> None:
    """List the formats, or show what was learnt of one."""
    from fuzzcall.cli.shared import print_json
    from fuzzcall.families import catalog
    from fuzzcall.report.inventory import format_facts, profile_facts, show_facts, show_profiles

    if name or model:
        formats = [catalog.load(profile.slug) for profile in catalog.select([name])] if name else []
        facts = [
            format_facts(format) for format in (*formats, *map(catalog.load_model, filter(None, [model])))
        ]
        text = "\n\n".join(map(show_facts, facts))
    else:
        facts, text = list(map(profile_facts, catalog.profiles())), show_profiles(catalog.profiles())
    if json:
        print_json({"formats": facts})
    else:
        print(text)
