"""What commands do with the flags that they share."""

import json
import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from fuzzcall.cli.options import FailOn
from fuzzcall.engines import specs
from fuzzcall.families import catalog
from fuzzcall.report.text import one_line
from fuzzcall.values.errors import FuzzcallError
from fuzzcall.values.finding import Aim
from fuzzcall.values.verdict import FAILING, Class


def notify(line: str) -> None:
    print(one_line(line), file=sys.stderr, flush=True)


def notify_damage(fault: str) -> None:
    notify(f"damaged: {fault}")


def notify_of_tools(line: str) -> None:
    """For a line that may name the user's tools. CI services publish what a job prints."""
    from fuzzcall.report.privacy import SHOW, asked_to_show

    hidden = os.environ.get("CI") and not asked_to_show()
    notify(
        f"Part of --tools is not used. Run this outside CI, or with {SHOW}=1, to see why." if hidden else line
    )


def print_json(data: object) -> None:
    print(json.dumps(data, indent=1))


def failing_classes(fail_on: FailOn) -> frozenset[Class]:
    if fail_on is FailOn.bug:
        return frozenset({"bug"})
    return FAILING | {"policy"} if fail_on is FailOn.policy else FAILING


def aims_of(
    engines: Sequence[str] | None,
    families: Sequence[str] | None,
    model: str | None,
    tool_parser: str | None,
    reasoning_parser: str | None,
    plugin: Path | None,
) -> list[Aim]:
    """Every pair of a chosen engine and a chosen format."""
    engines = list(dict.fromkeys(engines or [specs.DEFAULT]))
    for engine in engines:
        specs.check(engine)
    if model and families:
        raise FuzzcallError("--model and --family both say which format to use. Pass one of them.")
    if (tool_parser or reasoning_parser) and not (model or families):
        raise FuzzcallError("A parser reads one format. Say which with --family or --model.")
    profiles = [catalog.load_model(model).profile] if model else catalog.select(families or ())
    return [
        Aim(
            engine=engine,
            format=profile.slug,
            model=profile.origin,
            tool_parser=tool_parser,
            reasoning_parser=reasoning_parser,
            plugin=str(plugin) if plugin else None,
        )
        for engine in engines
        for profile in profiles
    ]


def aims_given(
    engines: Sequence[str] | None,
    families: Sequence[str] | None,
    model: str | None,
    tool_parser: str | None,
    reasoning_parser: str | None,
    plugin: Path | None,
) -> Callable[[list[str]], list[Aim]]:
    """As `aims_of`, for an input that may name its own formats. The flags overrule those."""
    return lambda own: aims_of(
        engines, families or ([] if model else own), model, tool_parser, reasoning_parser, plugin
    )
