"""What a lane can be asked to do. It keeps its engines running from one task to the next."""

import threading
import traceback
from collections.abc import Sequence

from fuzzcall.campaign.plan import Result, Round
from fuzzcall.campaign.search import Search
from fuzzcall.triage.failure import alike
from fuzzcall.triage.target import Target, Targets
from fuzzcall.triage.trial import run_trial
from fuzzcall.values.case import Case
from fuzzcall.values.errors import DiscardError, FuzzcallError, UnsupportedError
from fuzzcall.values.finding import Aim
from fuzzcall.values.verdict import Verdict

Question = tuple[Case, Verdict | None]
"""A case, and how it is known to fail."""


class _Lane(threading.local):
    def __init__(self) -> None:
        self.targets = Targets()


_lane = _Lane()


def play(round: Round) -> Result:
    try:
        _lane.targets.engine(round.aim.engine, round.aim.plugin)
    except FuzzcallError as error:
        return Result(error=str(error), engine_broken=True)
    try:
        return Search(_lane.targets.open(round.aim), round).run()
    except UnsupportedError as error:
        return Result(unsupported=str(error))
    except FuzzcallError as error:
        return Result(error=str(error))
    except Exception as error:
        # One broken target must not end a night's run.
        frame = traceback.extract_tb(error.__traceback__)[-1]
        where = f"{round.aim.format} on {round.aim.engine}"
        return Result(error=f"{where}: a fault in fuzzcall, {error!r} in {frame.name}, line {frame.lineno}.")


def _still_fails(target: Target, case: Case, known: Verdict | None) -> bool | None:
    try:
        trial = run_trial(target, case)
    except (DiscardError, FuzzcallError):
        return None
    if trial.unjudged:
        return None
    return any(alike(verdict, known) for verdict in trial.verdicts) if known else bool(trial.failures)


def recheck(aim: Aim, questions: Sequence[Question]) -> list[bool | None]:
    """Whether each case fails. None where that cannot be told."""
    try:
        target = _lane.targets.open(aim)
    except FuzzcallError:
        return [None] * len(questions)
    return [_still_fails(target, *question) for question in questions]


def stop_engines() -> None:
    _lane.targets.close()
