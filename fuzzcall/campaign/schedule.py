"""Who gets the next round: by time and yield, or by counts alone so that a seed repeats a run."""

import math
import time
from collections import Counter, deque
from dataclasses import replace

from fuzzcall.campaign.ledger import Ledger
from fuzzcall.campaign.plan import Result, Round
from fuzzcall.values.finding import Aim

_SHORTEST_ROUND, _LONGEST_ROUND = 0.5, 4.0
_SECONDS_TO_OPEN, _SECONDS_TO_START = 1.0, 6.0
_FADING = 0.7
_CASES_PER_ROUND = 100
_MOST_ROUNDS_PER_WAVE = 16


class _Warmth:
    """What each lane has already started and opened."""

    def __init__(self) -> None:
        self._aims: dict[Aim, set[int]] = {}
        self._engines: dict[str, set[int]] = {}

    def add(self, aim: Aim, lane: int) -> None:
        self._aims.setdefault(aim, set()).add(lane)
        self._engines.setdefault(aim.engine, set()).add(lane)

    def waste(self, aim: Aim, lane: int) -> float:
        """Seconds that this lane would spend on what another has done already."""
        opens = lane not in self._aims.get(aim, {lane})
        starts = lane not in self._engines.get(aim.engine, {lane})
        return opens * _SECONDS_TO_OPEN + starts * _SECONDS_TO_START


class ByTime:
    """Targets take turns. One that still yields findings or branches gets its turn sooner."""

    def __init__(self, ledger: Ledger, seconds: float, lanes: int) -> None:
        self._ledger, self._seconds, self._lanes = ledger, seconds, lanes
        self._start: float | None = None
        self._warmth = _Warmth()
        self._due = dict.fromkeys(ledger.accounts, 0.0)
        self._promise = dict.fromkeys(ledger.accounts, 0.0)

    @property
    def share_done(self) -> float:
        return 0.0 if self._start is None else min((time.monotonic() - self._start) / self._seconds, 1.0)

    def seconds_left(self, elapsed: float = 0.0) -> float:
        return self._seconds * (1 - self.share_done)

    def next(self, lane: int) -> Round | None:
        live, left = self._ledger.live, self.seconds_left()
        if not live or left <= 0:
            return None
        account = min(
            live, key=lambda each: self._due[each.aim] + each.delay + self._warmth.waste(each.aim, lane)
        )
        fair = self._seconds * self._lanes / len(live) / 8
        seconds = min(
            max(fair, _SHORTEST_ROUND), _LONGEST_ROUND, _SHORTEST_ROUND * 2 ** min(account.rounds_given, 8)
        )
        self._due[account.aim] += seconds
        self._warmth.add(account.aim, lane)
        return replace(self._ledger.hand_out(account), seconds=min(seconds, left))

    def finish(self, round: Round, result: Result) -> None:
        if self._start is None and result.progress.rounds:
            # Building and starting an engine may take longer than the whole budget.
            self._start = time.monotonic() - result.progress.seconds
        new = any(discovery.finding.id not in round.known for discovery in result.discoveries)
        promise = self._promise[round.aim] * _FADING + 2 * new + 0.5 * bool(result.progress.arcs)
        self._promise[round.aim] = promise
        # A round that overran did so to shrink something, which is time well spent.
        spent = min(result.progress.seconds, round.seconds) if result.discoveries else round.seconds
        self._due[round.aim] -= round.seconds - spent / (1 + promise)
        self._ledger.record(round, result)

    def flush(self) -> None:
        pass


class ByCases:
    """Waves of rounds. A wave is planned from the waves before it, and recorded in the order planned."""

    def __init__(self, ledger: Ledger, cases: int) -> None:
        self._ledger, self._cases = ledger, cases
        self._warmth = _Warmth()
        self._waves = 0
        self._waiting: list[Round] = []
        self._unrecorded: deque[Round] = deque()
        self._results: dict[tuple[Aim, int], Result] = {}

    @property
    def _done(self) -> int:
        return sum(account.now.cases for account in self._ledger.accounts.values())

    @property
    def share_done(self) -> float:
        return self._done / self._cases

    def seconds_left(self, elapsed: float) -> float | None:
        return elapsed * (1 - self.share_done) / self.share_done if self._done else None

    def next(self, lane: int) -> Round | None:
        for round in [each for each in self._waiting if not self._ledger.accounts[each.aim].live]:
            self._waiting.remove(round)
            self.finish(round, Result())
        if not self._unrecorded:
            self._plan_wave()
        if not self._waiting:
            return None
        costs = [self._warmth.waste(round.aim, lane) for round in self._waiting]
        round = self._waiting.pop(costs.index(min(costs)))
        self._warmth.add(round.aim, lane)
        return round

    def _plan_wave(self) -> None:
        left, live = self._cases - self._done, self._ledger.live
        turns = live * min(2**self._waves, _MOST_ROUNDS_PER_WAVE)
        shares = Counter[Aim]()
        for position, account in enumerate(live):
            shares[account.aim] = math.ceil((left - position) / len(live))
        for account in turns:
            if (cases := min(shares[account.aim], _CASES_PER_ROUND)) > 0:
                shares[account.aim] -= cases
                self._waiting.append(replace(self._ledger.hand_out(account), cases=cases))
        self._unrecorded.extend(self._waiting)
        self._waves += 1

    def finish(self, round: Round, result: Result) -> None:
        self._results[round.aim, round.number] = result
        while self._unrecorded and (self._unrecorded[0].aim, self._unrecorded[0].number) in self._results:
            self._record(self._unrecorded.popleft())

    def flush(self) -> None:
        """After an interruption, records the rounds that were waiting for an earlier one."""
        while self._unrecorded:
            self._record(self._unrecorded.popleft())

    def _record(self, round: Round) -> None:
        if result := self._results.pop((round.aim, round.number), None):
            self._ledger.record(round, result)
