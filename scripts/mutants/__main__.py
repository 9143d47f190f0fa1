"""Draws mutants on lines that an engine's parsers and chat handler run, and times `run --base` on each.

python -m scripts.mutants ENGINE --seed N [--counting N]
"""

import argparse
import statistics
from collections.abc import Iterator
from itertools import count
from random import Random
from typing import NamedTuple

from fuzzcall.trials.trial import run_trial
from fuzzcall.values.errors import FuzzcallError
from fuzzcall.values.finding import Finding
from scripts.mutants.bench import RELEASES, Bench, Outcome, bench_for
from scripts.mutants.edits import Edit

SECONDS, LONGER = 20, 10
_SECONDS_AT_FIRST = 3
"""Most mutants show at once or never, so the full time goes only to those that a long run has shown."""
_CASES_FOR_THE_SHARE = 40
Coverage = dict[str, set[tuple[str, int]]]


class Counted(NamedTuple):
    outcome: Outcome
    rare: bool

    @property
    def caught(self) -> bool:
        return self.outcome.finding is not None and self.outcome.seconds <= SECONDS


def drawn(rng: Random, bench: Bench, coverage: Coverage) -> Iterator[Edit]:
    """At most one on a line, with every line as likely as any other."""
    lines = sorted(set().union(*coverage.values()))
    for file, line in rng.sample(lines, len(lines)):
        if mistakes := bench.modules[file].mistakes(line):
            yield rng.choice(mistakes)


def tried(bench: Bench, edit: Edit, seconds: float) -> tuple[Outcome, bool]:
    """Also whether it breaks fewer than one case in ten, as one that the gate does not find is taken to."""
    with bench.planted([edit]):
        outcome, rare = bench.gate(seconds), True
        try:
            if finding := outcome.finding:
                rare = bench.share_broken(Random(0), finding.sample.setup.format, _CASES_FOR_THE_SHARE) < 0.1
        except FuzzcallError:  # The format no longer opens.
            rare = False
    state = ("rare" if rare else "common") if outcome.finding else "error" if outcome.error else "survived"
    print(f"{state:9}{outcome.seconds:5.1f} s  {edit}  {outcome.error[:200]}", flush=True)
    return outcome, rare


def shows(bench: Bench, edits: list[Edit], finding: Finding) -> bool:
    with bench.planted(edits):
        try:
            target = bench.targets.open(finding.sample.setup.aim)
        except FuzzcallError:
            return finding.verdict.symptom == "not_served"
        target.must_serve, target.patience = True, 0.25
        verdicts = run_trial(target, finding.sample.case).verdicts
    return any(map(finding.verdict.same_way, verdicts))


def culprits(bench: Bench, edits: list[Edit], finding: Finding) -> list[Edit]:
    """One mutant, unless it takes several together."""
    for half in (edits[: len(edits) // 2], edits[len(edits) // 2 :]) if len(edits) > 1 else ():
        if shows(bench, half, finding):
            return culprits(bench, half, finding)
    return edits


def apart(edits: list[Edit]) -> list[Edit]:
    """Those that overlap no earlier one."""
    kept: list[Edit] = []
    for edit in edits:
        if not any(
            edit.file == other.file and edit.start < other.end and other.start < edit.end for other in kept
        ):
            kept.append(edit)
    return kept


def shown_among(bench: Bench, survivors: list[Edit], format: str, seed: int) -> Iterator[Edit]:
    """Plants the survivors together, and runs ten times as long. One that shows is taken out."""
    left, seeds = float(SECONDS * LONGER), count(seed + 1)
    while left > 0 and survivors:
        with bench.planted(apart(survivors)):
            outcome = bench.gate(left, next(seeds), format)
        left -= outcome.seconds
        if outcome.error:
            print(f"  the long run on {format} failed, with {left:.0f} s left: {outcome.error}", flush=True)
        if outcome.finding is None:
            return
        guilty = culprits(bench, apart(survivors), outcome.finding)
        print(f"  shown by {outcome.finding.title}: {outcome.finding.sample.output[:200]!r}", flush=True)
        survivors = [edit for edit in survivors if edit != guilty[0]]
        if len(guilty) == 1:
            yield guilty[0]
        else:
            print(f"  only together with others, so it does not count: {guilty[0]}", flush=True)


def report(counted: list[Counted]) -> None:
    for name, own in {"all": counted, "rare": [each for each in counted if each.rare]}.items():
        times = [each.outcome.seconds for each in own if each.caught]
        median = f", in a median of {statistics.median(times):.1f} CPU-seconds" if times else ""
        print(f"{name}: {len(times)} of {len(own)} caught within {SECONDS} CPU-seconds{median}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("engine", choices=RELEASES)
    parser.add_argument("--seed", type=int, required=True)
    parser.add_argument("--counting", type=int, default=50, help="Draw until this many have shown.")
    parser.add_argument("--formats", type=int, default=3, help="How many formats' lines to draw from.")
    parser.add_argument(
        "--alone", action="store_true", help="Give each mutant its full time and its own long run."
    )
    flags = parser.parse_args()
    rng, counted, survivors = Random(flags.seed), list[Counted](), list[Edit]()
    with bench_for(flags.engine) as bench:
        coverage = {format: bench.lines_run(rng, format) for format in bench.formats(rng, flags.formats)}
        print(f"{', '.join(coverage)}: {len(set().union(*coverage.values()))} lines", flush=True)
        for edit in drawn(rng, bench, coverage):
            if len(counted) >= flags.counting:
                break
            outcome, rare = tried(bench, edit, SECONDS if flags.alone else _SECONDS_AT_FIRST)
            if outcome.finding:
                counted.append(Counted(outcome, rare))
            elif not outcome.error:
                survivors.append(edit)
        for format, lines in coverage.items():
            own = [edit for edit in survivors if (edit.file, edit.line) in lines]
            for group in [[edit] for edit in own] if flags.alone else [own]:
                for edit in shown_among(bench, group, format, flags.seed):
                    survivors.remove(edit)
                    counted.append(Counted(*tried(bench, edit, SECONDS)))
    report(counted)
    print(f"{len(survivors)} more showed in no run, and do not count")


if __name__ == "__main__":
    main()
