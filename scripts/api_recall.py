"""How many of the known API, prompt and grammar bugs a campaign finds unaided.

    python -m scripts.api_recall [--seconds 60] [--seed 1] [--out DIR] [ENGINE_OR_INPUT...]

An input counts as found when the campaign on its target reports the finding that the input itself shrinks to.
A campaign stops once it has found all of its target's inputs.
"""

import argparse
import math
import tempfile
from dataclasses import replace
from pathlib import Path

from fuzzcall.campaign.ledger import Ledger
from fuzzcall.campaign.plan import Plan
from fuzzcall.campaign.schedule import ByTime
from fuzzcall.campaign.search import Search
from fuzzcall.triage.failure import Failure
from fuzzcall.triage.investigate import identified
from fuzzcall.triage.shrink import Shrinker
from fuzzcall.trials.target import Target, Targets
from fuzzcall.trials.trial import run_trial
from fuzzcall.values.errors import DiscardError
from fuzzcall.values.finding import Aim
from scripts.benchmark.clock import Clock
from tests import api_bugs


def finding_of(target: Target, name: str, given: api_bugs.Input) -> str | None:
    try:
        trial = run_trial(target, given.case)
    except DiscardError:
        return None
    shown = [each for each in trial.failures if each.symptom == api_bugs.ENTRIES[name][1]]
    discovery = identified(Shrinker(Failure(target, trial, shown[0])).shrink()) if shown else None
    return discovery.finding.id if discovery else None


def campaign(
    target: Target, sought: set[str], seconds: float, seed: int, out: Path
) -> tuple[dict[str, float], Clock]:
    """When each finding was reported, in CPU seconds of fuzzcall and the engine together."""
    ledger = Ledger(Plan((target.setup.aim,), out, seed, math.inf), lambda _: None)
    schedule, clock, found = ByTime(ledger, math.inf, lanes=1), Clock(), dict[str, float]()
    while sought - found.keys() and clock.seconds < seconds and (round := schedule.next(0)):
        round = replace(round, seconds=min(round.seconds, seconds - clock.seconds))
        with clock.running():
            schedule.finish(round, result := Search(target, round).run())
        for discovery in result.discoveries if clock.seconds <= seconds else ():
            found.setdefault(discovery.finding.id, clock.seconds)
    return found, clock


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*")
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--out", type=Path, help="Keep the findings in this new folder.")
    flags = parser.parse_args()
    inputs: dict[Aim, dict[str, api_bugs.Input]] = {}
    for name, record in api_bugs.records().items():
        chosen = not flags.only or {name, record["engine"]} & set(flags.only)
        if chosen and api_bugs.ENTRIES[name][1] != api_bugs.POLICY:
            given = api_bugs.bug(record)
            inputs.setdefault(given.aim, {})[name] = given
    for number, (aim, own) in enumerate(inputs.items()):
        with Targets() as targets, tempfile.TemporaryDirectory() as scratch:
            target = targets.open(aim)
            ids = {name: finding_of(target, name, given) for name, given in own.items()}
            target.reset()
            out = flags.out / str(number) if flags.out else Path(scratch)
            found, clock = campaign(target, set(filter(None, ids.values())), flags.seconds, flags.seed, out)
        print(
            f"{aim.format} on {aim.engine}: {clock.own:.0f} s in fuzzcall, {clock.engine:.0f} s in the engine"
        )
        for name, id in ids.items():
            result = (
                "not flagged when given" if id is None else f"{found[id]:.0f} s" if id in found else "missed"
            )
            print(f"  {name}: {result} ({id})", flush=True)


if __name__ == "__main__":
    main()
