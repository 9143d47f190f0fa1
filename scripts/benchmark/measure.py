"""The measurements. Each gives rows of plain data."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from random import Random

from fuzzcall.campaign.plan import DEVICES, Tactics
from fuzzcall.strategies.generate import PLAIN, fit
from fuzzcall.trials.target import Target, Targets
from fuzzcall.trials.trial import run_trial
from fuzzcall.values.base import JsonObject
from fuzzcall.values.errors import UnsupportedError
from fuzzcall.values.finding import Aim
from scripts.benchmark.known import KnownCause
from scripts.benchmark.sides import Heat, run_baseline, run_fuzzcall

ENGINES = ("vllm", "sglang", "transformers", "llamacpp")
FORMATS = ("qwen3-xml/qwen3.5", "gemma4/gemma4", "deepseek/v31")
WITHOUT = "no-"


def _started(targets: Targets, aim: Aim) -> Target:
    """Start-up, which neither side pays for: the format is loaded, and the handler has answered once."""
    target = targets.open(aim)
    run_trial(target, fit(Random(0), PLAIN, target.shapes))
    target.forget()
    return target


def _race(measure: str, side: str, seed: int, heats: Sequence[Heat]) -> Iterator[JsonObject]:
    if side != "baseline":
        run_fuzzcall(heats, seed, Tactics(devices=DEVICES - {side.removeprefix(WITHOUT)}))
    for heat in heats:
        if side == "baseline":
            run_baseline(heat, seed)
        setup = heat.target.setup
        yield {
            "measure": measure,
            "side": side,
            "seed": seed,
            "engine": setup.engine,
            "engine_version": setup.version,
            "format": setup.format,
            "budget": heat.budget,
            "sought": [cause.id for cause in heat.sought or ()],
            "hits": heat.hits,
            "by_further_sample": heat.by_further_sample,
            "cases": heat.cases,
            "parses": heat.parses,
            "seconds": heat.clock.seconds,
            "own": heat.clock.own - heat.shrinking.own,
            "shrinking": heat.shrinking.seconds,
        }


def race_for_known(
    targets: Targets, causes: Sequence[KnownCause], side: str, seed: int, budget: float
) -> Iterator[JsonObject]:
    sought: dict[Aim, list[KnownCause]] = {}
    for cause in causes:
        sought.setdefault(cause.aim, []).append(cause)
    heats = [Heat(_started(targets, aim), budget, each) for aim, each in sought.items()]
    return _race("known", side, seed, heats)


def race_for_distinct(
    targets: Targets, engines: Sequence[str], side: str, seed: int, budget: float
) -> Iterator[JsonObject]:
    heats = []
    for aim in (Aim(engine=engine, format=format) for engine in engines for format in FORMATS):
        try:
            heats.append(Heat(_started(targets, aim), budget))
        except UnsupportedError as error:
            print(error)
    return _race("distinct", side, seed, heats)


def cases_with(jobs: int, seconds: float) -> int:
    """How many cases the command line gets through on vLLM."""
    families = [f"--family={format}" for format in (*FORMATS, "glm/glm47")]
    with tempfile.TemporaryDirectory() as out:
        flags = [f"--jobs={jobs}", f"--time={seconds:g}s", f"--out={out}", "--seed=1", "--json"]
        command = [sys.executable, "-m", "fuzzcall", "run", "--engine=vllm", *families, *flags]
        done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode not in (0, 1):
        sys.exit(done.stderr)
    return int(json.loads(done.stdout)["cases"])
