"""What a lane can be asked to do. It keeps its engines running from one task to the next."""

import threading
import traceback
from collections.abc import Sequence

from fuzzcall.campaign.guided.search import GuidedSearch
from fuzzcall.campaign.own_tools import OwnToolsSearch
from fuzzcall.campaign.plan import Result, Round
from fuzzcall.campaign.search import Search
from fuzzcall.triage.failure import alike
from fuzzcall.trials.target import Target, Targets
from fuzzcall.trials.trial import run_trial
from fuzzcall.values.case import Case
from fuzzcall.values.errors import DiscardError, FuzzcallError, UnsupportedError
from fuzzcall.values.finding import Aim
from fuzzcall.values.verdict import Verdict

Question = tuple[Case, Verdict | None]
"""A case, and how it is known to fail."""


_targets = Targets()
_turn = threading.Lock()
"""A Dask worker has several threads, and a process has one set of engines."""


def play(round: Round) -> Result:
    with _turn:
        return _play(round)


def _play(round: Round) -> Result:
    try:
        engine = _targets.engine(round.aim.engine, round.aim.plugin)
    except FuzzcallError as error:
        return Result(error=str(error), engine_broken=True)
    try:
        search = (
            GuidedSearch if round.tactics.atheris else OwnToolsSearch if round.tactics.toolbox else Search
        )
        return search(_targets.open(round.aim), round).run()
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


def _still_fails(target: Target, case: Case, known: Verdict | None) -> bool | None:
    try:
        trial = run_trial(target, case)
    except (DiscardError, FuzzcallError):
        return None
    if trial.unjudged:
        return None
    if known and any(alike(verdict, known) for verdict in trial.verdicts):
        return True
    # A case that now fails in another way is not fixed.
    return None if trial.failures else False


def recheck(aim: Aim, questions: Sequence[Question]) -> list[bool | None]:
    """Whether each case fails as it did. None where that cannot be told."""
    with _turn:
        try:
            target = _targets.open(aim)
        except FuzzcallError:
            return [None] * len(questions)
        return [_still_fails(target, *question) for question in questions]


def stop_engines() -> None:
    with _turn:
        _targets.close()
