"""Bugs in Messages, Responses, prompts and grammars, on the engines that have them, each with its control."""

import pytest

from fuzzcall.trials.trial import run_trial
from tests import api_bugs
from tests.servers import installed

RECORDS = {name: record for name, record in api_bugs.records().items() if "control" in record}


def tried(targets, given):
    if given.aim.engine in ("ollama", "llama-server") and not installed(given.aim.engine):
        pytest.skip(f"{given.aim.engine} is not installed")
    return run_trial(targets.open(given.aim), given.case, modes=[given.mode])


@pytest.mark.parametrize("name", RECORDS)
def test_the_bug_is_flagged_and_its_control_is_not(targets, name):
    symptom = api_bugs.ENTRIES[name][1]
    classes = {each.symptom: each.class_ for each in tried(targets, api_bugs.bug(RECORDS[name])).verdicts}
    assert classes.get(symptom) == ("policy" if symptom == api_bugs.POLICY else "bug"), classes
    sound = tried(targets, api_bugs.control(RECORDS[name]))
    assert (sound.unjudged, sound.failures) == (None, [])
