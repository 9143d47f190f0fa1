"""The end of a long run, on a terminal."""

from pathlib import Path

from fuzzcall.campaign.run import Summary
from fuzzcall.families import catalog
from fuzzcall.report.summary import show_summary
from fuzzcall.values.progress import Progress
from tests.report.examples import PAYLOAD, UNSAFE, with_sample, wrong_type


def test_two_hundred_findings_on_every_format_stay_readable(targets):
    real = wrong_type(targets).finding
    formats = tuple(profile.slug for profile in catalog.profiles())
    setup, rare = real.sample.setup, real.sample.setup.but(engine="rare")
    findings = [real.but(id=f"finding-{number}", formats=formats) for number in range(198)]
    findings.insert(20, real.but(id="payload", title=PAYLOAD))
    findings.append(with_sample(real, setup=rare).but(id="the-only-one-of-its-engine"))
    excused = {f"format: reason {number}": 1 for number in range(5)}
    summary = Summary(
        seed=1,
        seconds=1,
        findings=findings,
        progress=[
            Progress(setup=setup.but(aim=setup.aim.but(format=f)), cases=1, excused=excused) for f in formats
        ],
        not_reached=[],
        unsupported={},
        errors=[f"error {number}" for number in range(100)],
        fixes={},
        interrupted=False,
    )
    text = show_summary(summary, Path("crashers"), ())
    lines = text.splitlines()
    assert len(lines) < 250 and max(map(len, lines)) < 160
    assert text.count("fuzzcall replay") == 10
    assert "fuzzcall replay crashers/the-only-one-of-its-engine" in text
    assert f"  reason 0 ({len(formats)} formats)" in lines
    assert lines[-2].startswith("Findings: 200 bug.")
    assert "(payload)" in text and not set(UNSAFE) & set(text)
