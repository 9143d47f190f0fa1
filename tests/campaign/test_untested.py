"""Nothing passes that was not tested, and no earlier pass outlives an error."""

import json
import os
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from fuzzcall.campaign.ledger import Ledger
from fuzzcall.campaign.plan import Plan
from fuzzcall.replay.result import Judgement, Result
from fuzzcall.untested import replay_gaps
from fuzzcall.values.finding import Aim
from fuzzcall.values.progress import Progress
from tests.campaign.helpers import JOB, QWEN, toy

GLM = "glm/glm47"
"""transformers 5.27.1 cannot read it."""
CORPUS = Path(__file__).parents[2] / "corpus"
GREEN = '<testsuites><testsuite><testcase name="earlier"/></testsuite></testsuites>'


def errors(file="junit.xml"):
    return [each.get("message") for each in ElementTree.parse(file).iter("error")]


def result(spec, status="unsupported", format=QWEN, **more):
    engine = spec.partition("@")[0]
    fields = {"id": "x", "family": "", "where": "", "version": "", "baseline_key": f"{engine}:x"}
    return Result(
        **fields, engine=engine, spec=spec, format=format, judgement=Judgement(status=status), **more
    )


@pytest.mark.parametrize(
    ("results", "asked", "known", "is_error"),
    [
        ([result("vllm@0.30.0")], [], [], False),
        ([result("vllm@0.30.0")], ["qwen3-hermes"], [], True),
        ([result("vllm@0.30.0")], [], ["vllm:x"], True),
        ([result("vllm@0.30.0"), result("vllm@0.36.0", "pass")], [], ["vllm:x"], False),
        ([result("vllm@0.30.0", "pass"), result("vllm@0.36.0")], [], ["vllm:x"], True),
        ([result("vllm@./checkout")], [], [], True),
        ([result("transformers@./checkout", format=GLM)], [], [], False),
        ([result("transformers@./checkout", format=GLM, found_here=True)], [], [], True),
        ([result("transformers", format=GLM), result("vllm", "pass", GLM)], ["glm"], [], False),
        ([result("sglang", format=GLM), result("vllm", "pass", GLM)], ["glm"], [], True),
    ],
)
def test_what_may_be_unsupported(results, asked, known, is_error):
    assert bool(replay_gaps(results, asked, known)) == is_error


def test_a_family_that_was_asked_for_must_be_tested(cli):
    run = cli("run", *JOB, "--family", GLM, "--cases", 2, "--junit", "junit.xml")
    assert run.exit_code == 2
    assert errors()[0].startswith(f"{GLM} was asked for")


def test_a_format_in_the_baseline_must_be_tested(cli):
    entry = {"engine": "transformers", "aim": {"engine": JOB[1], "format": GLM}}
    Path("known.json").write_text(json.dumps({"known": {"x": entry}}))
    run = cli("run", *JOB, "--family", "glm", "--cases", 4, "--baseline", "known.json", "--json")
    assert run.exit_code == 2
    assert any(GLM in error for error in run.json["errors"])


def test_a_run_that_reaches_few_targets_is_no_pass_but_its_findings_stand(cli, tmp_path):
    job = ("--family", QWEN, "--family", "qwen3-xml", "--cases", 1, "--junit", "junit.xml")
    assert cli("run", "--engine", toy(tmp_path / "sound"), *job).exit_code == 2
    assert "never reached" in errors()[0]
    assert cli("run", "--engine", toy(tmp_path / "broken", "True"), *job).exit_code == 1


def test_one_unjudged_case_is_no_pass(tmp_path):
    aim = Aim(engine="vllm", format=QWEN)
    ledger = Ledger(Plan((aim,), tmp_path, 1), lambda _: None)
    ledger.accounts[aim].now = Progress(cases=1, unjudged={"refused: no tools": 1})
    ledger.close()
    assert "no case could be judged (refused: no tools)" in ledger.errors[0]


@pytest.mark.engine
@pytest.mark.parametrize("workers", [0, 1])
def test_a_pytest_session_of_skips_fails(tmp_path, workers):
    command = [sys.executable, "-m", "pytest", CORPUS / "glm", "--fuzzcall-engine", JOB[1], f"-n{workers}"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 1
    assert "Nothing was tested" in done.stdout + done.stderr


@pytest.mark.parametrize(
    "arguments", [("run", "--no-such-flag"), ("run", "--time", "soon"), ("replay", "nowhere")]
)
def test_an_error_leaves_no_earlier_pass(fuzzcall, tmp_path, arguments):
    (tmp_path / "junit.xml").write_text(GREEN)
    done = fuzzcall(*arguments, "--junit=junit.xml")
    assert done.returncode == 2
    assert errors(tmp_path / "junit.xml") == [done.stderr.removeprefix("fuzzcall: ").strip()]


@pytest.mark.engine
@pytest.mark.parametrize(("closed", "code"), [("pipe", 0), ("stream", 1)])
def test_a_closed_output_loses_nothing(tmp_path, closed, code):
    job = ["--engine", toy(tmp_path, "True"), "--family", QWEN, "--cases=1", "--jobs=1", "--junit=junit.xml"]
    job += ["--baseline=known.json", "--update-baseline"] * (not code)
    reader, writer = os.pipe()
    os.close(reader)
    shell = ["sh", "-c", 'exec "$@"' + " >&-" * (closed == "stream"), "sh"]
    command = [*shell, sys.executable, "-m", "fuzzcall", "run", *job]
    assert subprocess.run(command, cwd=tmp_path, stdout=writer, stderr=writer).returncode == code
    os.close(writer)
    assert ElementTree.parse(tmp_path / "junit.xml").getroot().get("failures") == str(code)
    assert errors(tmp_path / "junit.xml") == []
    assert code or json.loads((tmp_path / "known.json").read_text())["known"]
