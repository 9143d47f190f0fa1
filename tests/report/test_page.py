import json
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fuzzcall.report import marking, overview
from fuzzcall.report.junit import JunitCase, write_junit
from fuzzcall.report.page import write_report
from fuzzcall.report.text import visible
from fuzzcall.store import crashers, state
from fuzzcall.values.progress import Progress
from tests.report.examples import PAYLOAD, UNSAFE, save, showing, with_sample, wrong_type


@pytest.fixture(scope="module")
def discovery(targets):
    return wrong_type(targets)


def test_the_command_writes_the_report_into_the_folder(fuzzcall, tmp_path, discovery):
    save(tmp_path / "crashers", discovery)
    crashers.save(tmp_path / "crashers", showing(discovery.finding, "superlinear", "slow"), {})
    assert "privately" in fuzzcall("report").stdout
    assert discovery.finding.id in (tmp_path / "crashers/report.html").read_text()
    result = fuzzcall("report", "--html", "site/index.html", "--json")
    assert json.loads(result.stdout) == {"report": "site/index.html", "findings": 2, "private": 1}
    assert str(tmp_path) not in (tmp_path / "site/index.html").read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("--out", "nowhere"), "nowhere: no findings"),
        (("--html", "crashers/x/finding.json"), "ends in .html"),
        ((), "finding.json:2: not valid JSON"),
    ],
)
def test_bad_input_gets_one_line(fuzzcall, tmp_path, arguments, message):
    (tmp_path / "crashers/x").mkdir(parents=True)
    (tmp_path / "crashers/x/finding.json").write_text("{\n")
    result = fuzzcall("report", *arguments)
    assert (result.returncode, result.stderr.count("\n")) == (2, 1)
    assert message in result.stderr


def test_a_campaign_without_findings_has_a_report(tmp_path, discovery):
    state.update(tmp_path, "key", lambda _: Progress(setup=discovery.finding.sample.setup, cases=1234))
    assert write_report(tmp_path, tmp_path / "report.html") == []
    assert "0 findings in 1,234 cases" in (tmp_path / "report.html").read_text()


def test_a_linked_file_is_not_pulled_in(tmp_path, discovery):
    (tmp_path / "private").write_text("a private line")
    (crashers.save(tmp_path, discovery.finding, {}) / "test_repro.py").symlink_to(tmp_path / "private")
    write_report(tmp_path, tmp_path / "report.html")
    assert "a private line" not in (tmp_path / "report.html").read_text()


def test_a_long_output_does_not_make_a_long_report(tmp_path, discovery):
    crashers.save(tmp_path, with_sample(discovery.finding, deltas=(("word ",),) * 50_000), {})
    write_report(tmp_path, tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert "49,600 tokens left out" in page
    assert len(page) < 60_000


def test_a_finding_counts_once_in_each_family_that_it_affects(discovery):
    shared = discovery.finding.but(formats=("glm/glm45", "glm/glm47", "kimi/k3"))
    excused = showing(discovery.finding, "lost_text", "x", "policy").but(formats=("kimi/k3",))
    assert overview.matrix([shared, excused], []).rows == {
        "glm": {"transformers": overview.Cell(failing=1)},
        "kimi": {"transformers": overview.Cell(failing=1, excused=1)},
    }


def test_the_timeline_steps_up_at_each_finding(discovery):
    findings = [discovery.finding.but(found_at=moment) for moment in (500, 100, 200, 0, 400)]
    steps = overview.timeline(findings).lines["transformers"].steps
    assert steps == ["M0 100", "H0.00V75.00", "H25.00V50.00", "H75.00V25.00", "H100.00V0.00"]
    assert overview.timeline(findings[:1]) is None


@given(st.text("ab", max_size=6), st.text("ab", max_size=6))
def test_marking_keeps_the_text_and_marks_all_that_differs(text, other):
    ours, theirs = marking.marked(text, other), marking.marked(other, text)
    assert "".join(ours) == text
    assert (ours.before, ours.after) == (theirs.before, theirs.after)
    assert (text == other) == (not ours.changed and not theirs.changed)


def test_payloads_stay_text_in_junit(tmp_path):
    write_junit(tmp_path / "junit.xml", [JunitCase(PAYLOAD, PAYLOAD, "fail", PAYLOAD, PAYLOAD)])
    root = ElementTree.parse(tmp_path / "junit.xml").getroot()
    assert [element.tag for element in root.iter()] == ["testsuites", "testsuite", "testcase", "failure"]
    assert root.find(".//failure").text == visible(PAYLOAD)
    assert root.find(".//testcase").get("name").startswith("</script><img")
    assert not set((tmp_path / "junit.xml").read_bytes().decode()) & set(UNSAFE)
