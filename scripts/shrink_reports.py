"""How often `fuzzcall shrink` gets a known bug right from its raw output and tools alone.

Run as `python -m scripts.shrink_reports [PART_OF_AN_ID...]`. It takes some minutes.
"""

import json
import sys
import time
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

from fuzzcall.families.recognise import recognise
from fuzzcall.shrink.inputs import Given, suspects
from fuzzcall.shrink.minimise import Minimised, failures_in, minimise, minimise_any
from fuzzcall.trials.target import Targets
from fuzzcall.trials.trial import run_trial
from fuzzcall.values.base import JsonObject
from fuzzcall.values.finding import Aim
from tests.ground_truth import KNOWN_BUGS, aim_of, failing_case


def shrink_pasted(targets: Targets, aim: Aim, text: str, tools: list[JsonObject], cut: bool) -> Minimised:
    with TemporaryDirectory() as folder:
        output, offered = Path(folder, "output.txt"), Path(folder, "tools.json")
        output.write_text(text, encoding="utf-8")
        offered.write_text(json.dumps(tools or {"messages": []}), encoding="utf-8")
        given = Given(output, None, str(offered), [], None, True, lambda _: [aim], cut=cut)
        return minimise_any(targets, suspects(given, print))


def outcome(targets: Targets, record: JsonObject) -> str:
    """The input is right if it ends on the finding that it ends on with its labelled answer and splits."""
    aim = aim_of(record, record["fails_on"][-1])
    target = targets.open(aim)
    run = shrink_pasted(targets, aim, record["raw_output"], record["tools"], record["truncated"])
    if not run.shrunk:
        return "missed"
    found = {each.discovery.finding.id for each in run.shrunk}
    trial = run_trial(target, recognise(target.format, failing_case(record, target.format)))
    labelled = [minimise(each, known=found) for each in failures_in(target, trial, trial.failures)]
    return "right" if found & {each.discovery.finding.id for each in labelled} else "another finding"


def control_outcome(targets: Targets, record: JsonObject) -> str:
    """A control is a near neighbour that passes at one token a delta. Some fail in other deliveries."""
    text = record["control_raw_output"]
    if text == record["raw_output"]:
        return "same output"  # Only its delivery or its tools differ, and the record does not give those.
    cut = record["truncated"] and record["raw_output"].startswith(text)
    run = shrink_pasted(targets, aim_of(record, record["fails_on"][-1]), text, record["tools"], cut)
    if not run.shrunk:
        return "passes"
    grouped = all(each.discovery.finding.sample.case.delivery.splits is not None for each in run.shrunk)
    return "fails in grouped deltas" if grouped else "flagged"


def main(parts: list[str]) -> None:
    records = [
        record
        for record in KNOWN_BUGS
        if record["tier"] == "clear" and record["kind"] not in ("deviation", "time")
        if not parts or any(part in record["id"] for part in parts)
    ]
    inputs, controls = Counter[str](), Counter[str]()
    with Targets() as targets:
        for record in records:
            start = time.monotonic()
            result, control = outcome(targets, record), control_outcome(targets, record)
            inputs[result] += 1
            controls[control] += 1
            print(
                f"{record['id']:<52}{result:<17}control: {control:<25}{time.monotonic() - start:.1f} s",
                flush=True,
            )
    print(f"{len(records)} inputs: {dict(inputs)}\ncontrols: {dict(controls)}")


if __name__ == "__main__":
    main(sys.argv[1:])
