"""Look for a "no escape" verdict on a case that some engine reads right.

python -m scripts.refutations [--cases N] [--seed N] [--family NAME]...

Besides the generated cases, it puts each delimiter of each format into the payload that it ends.
"""

import argparse
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from random import Random

from fuzzcall.checks.excuses.table import NO_ESCAPE
from fuzzcall.families import catalog
from fuzzcall.families.delimiters import delimiter_of, unescaped
from fuzzcall.families.format import Format
from fuzzcall.families.layout import lay_out
from fuzzcall.families.output import produce
from fuzzcall.families.syntax import syntax_of
from fuzzcall.strategies.generate import PLAIN, draw_case, fit
from fuzzcall.strategies.rewrite import (
    message_of,
    rename_keys,
    rename_tools,
    with_arguments,
    with_message,
)
from fuzzcall.trials.target import Targets
from fuzzcall.trials.trial import run_trial
from fuzzcall.values.case import Case
from fuzzcall.values.errors import DiscardError, UnsupportedError
from fuzzcall.values.finding import Aim

ENGINES = ("vllm", "sglang", "llamacpp")


def provoking(rng: Random, format: Format) -> Iterator[Case]:
    syntax = syntax_of(format)
    for base in (PLAIN, with_message(PLAIN, reasoning="r", content="c")):
        case = fit(rng, base, syntax.shapes)
        layout = lay_out(format, case.request, message_of(case))
        for gap in layout.gaps():
            if gap.before and (delimiter := delimiter_of(layout.text[gap.start : gap.end], syntax)):
                text = f"a{delimiter}b"
                match gap.before.role:
                    case "name":
                        yield rename_tools(case, {"f": text})
                    case "key":
                        yield rename_keys(case, {"a": text})
                    case "value":
                        yield with_arguments(case, 0, {"a": text})
                    case part:
                        yield with_message(case, **{part: text})


def generated(rng: Random, format: Format, count: int) -> Iterator[Case]:
    syntax = syntax_of(format)
    for _ in range(count):
        with suppress(DiscardError):
            yield draw_case(rng, syntax, syntax.shapes)


def readings(targets: Targets, format: Format, case: Case) -> tuple[list[str], list[str]]:
    """The engines that get a "no escape" verdict on the case, and those that read it right."""
    excused, right = [], []
    with suppress(DiscardError):
        output = produce(format, case)
        # No other case can get the verdict.
        for engine in ENGINES if output.layout and any(unescaped(output.layout, output.syntax)) else ():
            with suppress(UnsupportedError):
                trial = run_trial(targets.open(Aim(engine=engine, format=format.slug)), case, output)
                verdicts = [verdict for verdict in trial.verdicts if verdict.symptom != "edge_whitespace"]
                excused += [engine] * any(verdict.excuse == NO_ESCAPE for verdict in verdicts)
                right += [engine] * (not trial.unjudged and not verdicts)
    return excused, right


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=3000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--family", action="append", default=[])
    flags = parser.parse_args()
    rng, count = Random(flags.seed), Counter[tuple[str, str]]()
    formats = [catalog.load(profile.slug) for profile in catalog.select(flags.family) if profile.renders]
    with Targets() as targets:
        for format in formats:
            share = -(-flags.cases // len(formats))
            for source, cases in {
                "generated": generated(rng, format, share),
                "provoking": provoking(rng, format),
            }.items():
                for case in cases:
                    excused, right = readings(targets, format, case)
                    count[source, "cases"] += 1
                    count[source, "excused"] += bool(excused)
                    count[source, "refuted"] += bool(excused and right)
                    if excused and right:
                        print(
                            f"{source} {format.slug}: {right} read {produce(format, case).text!r}", flush=True
                        )
    for source in ("generated", "provoking"):
        print(
            f"{source}: "
            + ", ".join(f"{count[source, kind]} {kind}" for kind in ("cases", "excused", "refuted"))
        )


if __name__ == "__main__":
    main()
