"""How often a driver and its real server give the same replies to the same generated cases.

python scripts/server_agreement.py llamacpp --cases 200
"""

import argparse
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from random import Random

from fuzzcall.families.syntax import syntax_of
from fuzzcall.report.describe import describe_reply
from fuzzcall.strategies.generate import EDITED_SHARE, draw_case, draw_edited_case
from fuzzcall.triage.confirm import SERVER_OF
from fuzzcall.trials.target import Target, Targets
from fuzzcall.trials.trial import Trial, run_trial
from fuzzcall.values.errors import DiscardError
from fuzzcall.values.finding import Aim

FORMATS = {
    "llamacpp": (
        "qwen3-hermes/qwen3-hybrid",
        "qwen3-xml/qwen3-coder",
        "gemma4/gemma4",
        "gpt-oss/hf-template",
        "mistral/v13",
    ),
    "transformers": ("qwen3-hermes/qwen3-hybrid", "qwen3-xml/qwen3.5", "gemma4/gemma4"),
}


def replies(trial: Trial) -> dict[str, object]:
    """Without ids, which are random, and errors' wording, which a server shortens."""
    return {
        mode: describe_reply(reply) if reply.outcome == "answered" else reply.outcome
        for mode, reply in trial.replies.items()
    }


def pairs(driver: Target, server: Target, rng: Random) -> Iterator[tuple[Trial, Trial]]:
    """Endless trials of one case on both, drawn as a run draws them."""
    syntax = syntax_of(driver.format)
    while True:
        with suppress(DiscardError):
            if rng.random() < EDITED_SHARE:
                case = draw_edited_case(rng, driver.format, syntax, driver.shapes)
            else:
                case = draw_case(rng, syntax, driver.shapes)
            yield run_trial(driver, case), run_trial(server, case)


def compare(trials: Iterator[tuple[Trial, Trial]], cases: int, verbose: bool) -> Counter[str]:
    tally: Counter[str] = Counter()
    while tally["judged by both"] < cases:
        ours, theirs = next(trials)
        if ours.unjudged or theirs.unjudged:
            sides = (("driver", ours.unjudged), ("server", theirs.unjudged))
            tally["not judged; " + "; ".join(f"{side}: {why.error[:60]}" for side, why in sides if why)] += 1
            continue
        same = replies(ours) == replies(theirs)
        tally["judged by both"] += 1
        tally["same replies"] += same
        tally["same verdict"] += bool(ours.failures) == bool(theirs.failures)
        tally["fails on the driver"] += bool(ours.failures)
        tally["fails on the driver alone"] += bool(ours.failures) and not theirs.failures
        if verbose and not same:
            print(ascii(ours.output.text), ours.case.delivery.cut)
            print(f"  driver {replies(ours)!a}\n  server {replies(theirs)!a}", flush=True)
    return tally


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("engine", help="llamacpp or transformers, with @VERSION or @CHECKOUT if need be")
    parser.add_argument("--cases", type=int, default=200, help="cases that both must judge")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--verbose", action="store_true", help="show each disagreement")
    flags = parser.parse_args()
    name = flags.engine.partition("@")[0]
    tally: Counter[str] = Counter()
    with Targets() as targets:
        specs = (flags.engine, SERVER_OF[name])
        for index, slug in enumerate(FORMATS[name]):
            driver, server = (targets.open(Aim(engine=spec, format=slug)) for spec in specs)
            share = len(range(index, flags.cases, len(FORMATS[name])))
            tally.update(compare(pairs(driver, server, Random(f"{flags.seed} {slug}")), share, flags.verbose))
        print(" against ".join(f"{each.name} {each.version}" for each in map(targets.engine, specs)))
    for what, count in sorted(tally.items()):
        print(f"{count:5}  {what}")


if __name__ == "__main__":
    main()
