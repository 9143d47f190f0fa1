"""Cases per CPU second of a default campaign on one target, and fuzzcall's own share of that time.

    python -m scripts.api_cost ENGINE FORMAT

The first 500 cases hold the tours and most of the shrinking, and are counted apart from the next 1,000.
"""

import sys

from fuzzcall.campaign.plan import Round, Tactics
from fuzzcall.campaign.search import Search
from fuzzcall.trials.target import Targets
from fuzzcall.values.finding import Aim
from fuzzcall.values.progress import Progress
from scripts.benchmark.clock import Clock


def main(engine: str, format: str) -> None:
    aim, progress = Aim(engine=engine, format=format), Progress()
    with Targets() as targets:
        target = targets.open(aim)
        for number, cases in enumerate((500, 1000)):
            known, clock = frozenset(cause.finding for cause in progress.causes), Clock()
            round = Round(aim, str(number), number, progress, Tactics(), cases=cases, known=known)
            with clock.running():
                added = Search(target, round).run().progress
            progress = progress.plus(added)
            rate, own = cases / clock.seconds, clock.own / clock.seconds
            print(
                f"{engine}: {cases} cases, {added.parses} requests, {rate:.0f} cases/s, {own:.0%} in fuzzcall"
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
