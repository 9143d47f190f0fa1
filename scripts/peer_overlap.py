"""Counts the findings that no fixture in the installed canitoolcall package triggers.

A fixture counts as triggering a finding if it fails on the same engine and parser, and has the features of
the trigger. Malformed output stands for every deviation. So the count errs on the low side.

Usage: python -m scripts.peer_overlap crashers/published
"""

import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

from fuzzcall.families.output import produce
from fuzzcall.replay.spec import STRATEGIES, splits_of
from fuzzcall.store import crashers
from fuzzcall.store.fixtures import read_records
from fuzzcall.store.imported import format_of, imported_case
from fuzzcall.strategies.features import FEATURES, features_of
from fuzzcall.trials.target import Targets
from fuzzcall.trials.trial import run_trial
from fuzzcall.values.errors import DiscardError, FuzzcallError
from fuzzcall.values.finding import Aim, Finding, Setup

ENGINES = ("vllm", "sglang", "llamacpp", "transformers")


class Failed(NamedTuple):
    setup: Setup
    well_formed: bool
    features: set[str]

    def triggers(self, finding: Finding) -> bool:
        setup = self.setup
        same_code = setup.format in finding.formats or finding.parser in (
            setup.tool_parser,
            setup.reasoning_parser,
        )
        if setup.engine != finding.engine or not same_code:
            return False
        if finding.sample.case.edits:
            return not self.well_formed
        return all(name in self.features for name in finding.trigger if FEATURES[name].tier != "structure")


def failures(targets: Targets, engine: str) -> Iterator[Failed]:
    for file in sorted(Path(str(files("canitoolcall"))).glob("_data/fixtures/*/*.jsonl")):
        for record in read_records(file):
            with suppress(FuzzcallError, DiscardError):
                target = targets.open(Aim(engine=engine, format=format_of(record).slug))
                case = imported_case(record, target.format)
                output = produce(target.format, case)
                for strategy in STRATEGIES if target.engine.groups_tokens else ("token",):
                    split = case.but(delivery=case.delivery.but(splits=splits_of(strategy, output)))
                    if run_trial(target, split, output).failures:
                        features = {feature.name for feature in features_of(split, output.syntax)}
                        cut = {"cut"} if output.is_cut(split.delivery) else set()
                        yield Failed(target.setup, output.well_formed, features | cut)


def main(folder: Path) -> None:
    findings = [finding for finding in crashers.load_all(folder) if finding.engine in ENGINES]
    with Targets() as targets:
        failed = [each for engine in ENGINES for each in failures(targets, engine)]
    new = Counter(
        finding.engine for finding in findings if not any(each.triggers(finding) for each in failed)
    )
    for engine, count in Counter(finding.engine for finding in findings).items():
        print(f"{engine}: no fixture triggers {new[engine]} of {count}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
