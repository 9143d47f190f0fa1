"""The benchmark's command line."""

import json
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from itertools import product
from pathlib import Path

from fuzzcall.campaign.plan import DEVICES
from fuzzcall.trials.target import Targets
from fuzzcall.values.base import JsonObject
from scripts.benchmark.known import HALVES, known_causes
from scripts.benchmark.measure import ENGINES, WITHOUT, cases_with, race_for_distinct, race_for_known

SIDES = ("fuzzcall", "baseline")


def _rows(flags: Namespace) -> Iterator[JsonObject]:
    sides = flags.side or SIDES
    with Targets() as targets:
        causes = known_causes(targets, flags.half or HALVES) if flags.known else []
        for seed, side in product(range(1, flags.seeds + 1), sides):
            if side == "baseline" and seed > (flags.baseline_seeds or flags.seeds):
                continue
            if flags.known:
                yield from race_for_known(targets, causes, side, seed, flags.known)
            if flags.distinct and seed <= (flags.distinct_seeds or flags.seeds):
                yield from race_for_distinct(targets, flags.engine or ENGINES, side, seed, flags.distinct)


def run(flags: Namespace) -> None:
    with flags.rows.open("w", encoding="utf-8") as file:
        for row in _rows(flags):
            print(json.dumps({"version": 1, **row}), file=file, flush=True)


def report(flags: Namespace) -> None:
    from scripts.benchmark.plot import plot
    from scripts.benchmark.tables import tables

    rows = [json.loads(line) for line in flags.rows.read_text(encoding="utf-8").splitlines()]
    print(*tables(rows), sep="\n\n")
    if flags.plot:
        flags.plot.write_text(plot(rows), encoding="utf-8")


def jobs(flags: Namespace) -> None:
    one, two = (cases_with(count, flags.seconds) for count in (1, 2))
    print(f"{one} cases with one job and {two} with two, in {flags.seconds:g} s: {two / one:.2f} times.")


def main() -> None:
    parser = ArgumentParser("python -m scripts.benchmark")
    commands = parser.add_subparsers(required=True)

    command = commands.add_parser("run", help="measure, and write one row for each side, seed and target")
    command.set_defaults(action=run)
    command.add_argument("rows", type=Path)
    for measure in ("known", "distinct"):
        about = f"CPU seconds a target for the count of {measure} causes; 0 skips it"
        command.add_argument(f"--{measure}", type=float, default=60, metavar="SECONDS", help=about)
    command.add_argument("--seeds", type=int, default=3)
    command.add_argument("--baseline-seeds", type=int, help="fewer seeds for the baseline")
    command.add_argument("--distinct-seeds", type=int, help="fewer seeds for distinct causes")
    command.add_argument("--half", action="append", choices=HALVES)
    command.add_argument("--engine", action="append", help="for distinct causes")
    command.add_argument("--side", action="append", choices=[*SIDES, *(WITHOUT + d for d in sorted(DEVICES))])

    command = commands.add_parser("report", help="print the tables of a run")
    command.set_defaults(action=report)
    command.add_argument("rows", type=Path)
    command.add_argument("--plot", type=Path, metavar="SVG")

    command = commands.add_parser("jobs", help="two jobs against one; needs two idle cores")
    command.set_defaults(action=jobs)
    command.add_argument("--seconds", type=float, default=120)

    flags = parser.parse_args()
    flags.action(flags)


main()
