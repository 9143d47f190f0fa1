"""A format that the base reads, and the head has no parser for or cannot set up."""

import time
from random import Random

from fuzzcall.campaign.gate.sides import Sides
from fuzzcall.campaign.plan import Result, Round
from fuzzcall.strategies.generate import PLAIN, fit
from fuzzcall.triage.failure import Failure
from fuzzcall.triage.identity import identify
from fuzzcall.triage.investigate import Discovery
from fuzzcall.trials.trial import Trial, run_trial
from fuzzcall.values.finding import Finding
from fuzzcall.values.progress import Progress
from fuzzcall.values.reply import Reply
from fuzzcall.values.verdict import Verdict


def lost_format(sides: Sides, round: Round, reason: str) -> Result:
    base, head = sides.base, sides.targets.engine(round.aim.engine, round.aim.plugin)
    served = run_trial(base, fit(Random(0), PLAIN, base.shapes))
    verdict = Verdict(check="served", symptom="not_served", mode="whole")
    trial = Trial(served.case, served.output, {"whole": Reply(outcome="refused", error=reason)}, [verdict])
    setup = base.setup.but(aim=round.aim, engine=head.name, version=head.version)
    identity = identify(Failure(base, trial, verdict), ())
    finding = Finding(
        **identity._asdict(),
        trigger=(),
        samples=(trial.sample(base, verdict).but(setup=setup),),
        formats=(setup.format,),
        modes=("whole", "stream"),
        found_at=time.time(),
    )
    return Result(Progress(setup=setup, rounds=1, cases=1), (Discovery(finding, None, None),), finished=True)
