"""What a lane can be asked to do. It keeps its engines running from one task to the next."""

import threading
import traceback
from collections.abc import Sequence

from fuzzcall.campaign.gate.focus import Focus, follow
from fuzzcall.campaign.gate.lost import lost_format
from fuzzcall.campaign.gate.search import GateSearch
from fuzzcall.campaign.gate.sides import Sides
from fuzzcall.campaign.guided.search import GuidedSearch
from fuzzcall.campaign.own_tools import OwnToolsSearch
from fuzzcall.campaign.plan import Result, Round
from fuzzcall.campaign.search import Search
from fuzzcall.triage.neighbours import fix_of
from fuzzcall.trials.target import Target, Targets
from fuzzcall.trials.trial import run_trial
from fuzzcall.values.case import Case
from fuzzcall.values.errors import BrokenEngineError, DiscardError, FuzzcallError, UnsupportedError
from fuzzcall.values.finding import Aim, Fix
from fuzzcall.values.verdict import Verdict

Question = tuple[Case, Verdict]
"""A case, and how it is known to fail."""


lane_targets = Targets()
_turn = threading.Lock()
"""A Dask worker has several threads, and a process has one set of engines."""


def play(round: Round) -> Result:
    with _turn:
        return _play(round)


def _play(round: Round) -> Result:
    try:
        engine = lane_targets.engine(round.aim.engine, round.aim.plugin)
    except FuzzcallError as error:
        return Result(error=str(error), engine_broken=True)
    try:
        if round.tactics.base:
            return _compare(round)
        search = (
            GuidedSearch if round.tactics.atheris else OwnToolsSearch if round.tactics.toolbox else Search
        )
        return search(lane_targets.open(round.aim), round).run()
    except UnsupportedError as error:
        return Result(engine=engine.name, unsupported=str(error))
    except FuzzcallError as error:
        return Result(error=str(error))
    except Exception as error:
        # One broken target must not end a night's run.
        frame = traceback.extract_tb(error.__traceback__)[-1]
        where = f"{round.aim.format} on {round.aim.engine}"
        cause = type(error).__name__ if round.tactics.toolbox else repr(error)  # It may quote the tools.
        return Result(error=f"{where}: a fault in fuzzcall, {cause} in {frame.name}, line {frame.lineno}.")


def _compare(round: Round) -> Result:
    sides = Sides(lane_targets, round)
    try:
        sides.head  # noqa: B018 - opens it
    except (UnsupportedError, BrokenEngineError) as error:
        return lost_format(sides, round, str(error))
    return GateSearch(sides, round).run()


def focus(aims: tuple[Aim, ...], base: Aim, choose: bool) -> Focus:
    with _turn:
        return follow(lane_targets, aims, base, choose)


def _fix(target: Target, case: Case, known: Verdict) -> Fix | None:
    try:
        trial = run_trial(target, case)
        # A case that now fails in another way is not fixed.
        if trial.unjudged or trial.failures or any(map(known.same_way, trial.verdicts)):
            return None
        return fix_of(lane_targets, target, case, known)
    except (DiscardError, FuzzcallError):
        return None


def recheck(aim: Aim, questions: Sequence[Question]) -> list[Fix | None]:
    """How far each finding is fixed. None where its case still fails, or cannot be tried."""
    with _turn:
        try:
            target = lane_targets.open(aim)
        except FuzzcallError:
            return [None] * len(questions)
        return [_fix(target, *question) for question in questions]


def stop_engines() -> None:
    with _turn:
        lane_targets.close()
