"""What a campaign is asked to do, and the rounds that it hands out."""

from dataclasses import dataclass, field
from pathlib import Path

from fuzzcall.campaign.gate.change import Change
from fuzzcall.campaign.gate.comparison import Comparison
from fuzzcall.engines.revisions import Base
from fuzzcall.strategies.toolbox import Toolbox
from fuzzcall.triage.investigate import Discovery
from fuzzcall.values.case import Case
from fuzzcall.values.exchange import APIS, Api
from fuzzcall.values.finding import Aim
from fuzzcall.values.progress import Progress

DEVICES = frozenset({"tour", "mix", "steering", "hints", "deliveries", "coverage"})
"""The parts of the search that the benchmark can switch off."""


@dataclass(frozen=True)
class Tactics:
    """What is the same for every round."""

    toolbox: Toolbox | None = None
    pursue_policy: bool = False
    devices: frozenset[str] = DEVICES
    atheris: bool = False
    base: Base | None = None
    """Makes the run a gate."""
    change: Change | None = None
    apis: tuple[Api, ...] = APIS


@dataclass(frozen=True)
class Plan:
    aims: tuple[Aim, ...]
    out: Path
    seed: int
    seconds: float | None = None
    cases: int | None = None
    tactics: Tactics = Tactics()
    chosen: bool = False
    """Whether the aims are a guess at what runs a change, likeliest first, and not the user's wish."""


@dataclass(frozen=True)
class Round:
    """A slice of work on one target. It holds all that it needs, so it can run on any machine."""

    aim: Aim
    seed: str
    number: int
    """How many rounds this target has been given before."""
    progress: Progress
    tactics: Tactics
    seconds: float = float("inf")
    cases: float = float("inf")
    known: frozenset[str] = frozenset()
    """Findings that need no explaining."""
    saved: tuple[Case, ...] = ()
    """Cases that an earlier run shrank on this target."""
    hints: tuple[Case, ...] = ()
    """Cases that fail on other targets, and what is left of the tour."""
    times_growth: bool = False
    """Whether to time long outputs, which takes seconds."""
    comparison: Comparison = field(default_factory=Comparison)


@dataclass(frozen=True)
class Result:
    progress: Progress = field(default_factory=Progress)
    """What the round added."""
    discoveries: tuple[Discovery, ...] = ()
    saved: tuple[Case, ...] = ()
    hints: tuple[Case, ...] = ()
    """Those of the round's saved cases and hints that it did not get to."""
    traces: bool = False
    """Whether the engine can report the branches that it takes."""
    engine: str = ""
    """The engine's name, once it has started."""
    unsupported: str = ""
    error: str = ""
    engine_broken: bool = False
    finished: bool = False
    """Whether the target needs no more rounds."""
    comparison: Comparison = field(default_factory=Comparison)
    fixes: tuple[Discovery, ...] = ()
    """Findings of the base whose cases pass on the head."""
