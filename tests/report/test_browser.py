import re
from shutil import which

import pytest

from fuzzcall.report.page import write_report
from fuzzcall.report.text import visible
from fuzzcall.store import crashers, state
from fuzzcall.store.files import dumps
from fuzzcall.values.case import Message
from fuzzcall.values.finding import Confirmation, Explanation, SourceLine
from fuzzcall.values.progress import Progress
from fuzzcall.values.reply import Reply
from tests.report.examples import PAYLOAD, UNSAFE, save, showing, with_sample, wrong_type

pytestmark = pytest.mark.skipif(not which("chromium"), reason="chromium is not on PATH: run .ci/browser")


@pytest.fixture(scope="module")
def browser():
    api = pytest.importorskip("playwright.sync_api", reason="playwright is not installed: run .ci/browser")
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=which("chromium"))


@pytest.fixture(scope="module")
def discovery(browser, targets):
    return wrong_type(targets)


@pytest.fixture
def show(browser, tmp_path):
    """Opens the report on `tmp_path`. It must load nothing else, and cause no error or dialog."""
    events, pages = [], []

    def opened(fragment="", **options):
        write_report(tmp_path, file := tmp_path / "report.html")
        pages.append(page := browser.new_page(offline=True, **options))
        page.on("request", lambda request: request.url.startswith(file.as_uri()) or events.append(request))
        for name in ("console", "pageerror", "dialog"):
            page.on(name, lambda event: events.append(event))
        page.goto(file.as_uri() + fragment)
        return page

    yield opened
    for page in pages:
        page.close()
    assert events == []


def texts(page, selector):
    return page.locator(selector).all_text_contents()


def shown_ids(page):
    return texts(page, ".finding:visible .link")


def test_a_link_opens_a_finding_with_all_its_evidence(show, tmp_path, discovery):
    finding, folder = discovery.finding, save(tmp_path, discovery)
    state.update(
        tmp_path, "key", lambda _: Progress(setup=finding.sample.setup, cases=40, arcs=frozenset({1, 2, 3}))
    )
    page = show(f"#finding-{finding.id}")
    assert page.locator(".output").is_visible()
    assert texts(page, ".output") == [finding.sample.output]
    assert (texts(page, ".expected ins"), texts(page, ".observed del")[0]) == (['"None"'], "null")
    assert texts(page, ".passing .text") == [finding.explanation.passing_output]
    assert finding.explanation.lines[0].text in texts(page, ".source")[0]
    assert texts(page, ".command")[0].startswith(f"fuzzcall replay {folder}")
    assert texts(page, ".repro .text") == [discovery.repro.code.strip()]
    assert texts(page, ".record .text") == [(folder / "fixture.jsonl").read_text().strip()]
    assert page.locator("#matrix .failing").inner_text() == "1 failing 40 cases"
    assert texts(page, "#targets td")[-1] == "3"
    assert not page.locator("#private").count()


def test_tokens_and_deltas_are_drawn_apart(show, tmp_path, discovery):
    crashers.save(tmp_path, with_sample(discovery.finding, deltas=(("<a>", "b"), ("\n",))).but(id="x"), {})
    page = show("#finding-x")
    assert (texts(page, ".delta"), texts(page, ".token")) == (["<a>b", "\n"], ["<a>", "b", "\n"])
    shades = page.eval_on_selector_all(".token", "all => all.map(e => getComputedStyle(e).backgroundColor)")
    assert shades[0] != shades[1]


def test_findings_are_ranked_by_harm_and_a_hang_is_left_out(show, tmp_path, discovery):
    for id, symptom in zip("abcd", ("leaked_markup", "lost_call", "hang", "wrong_value"), strict=True):
        crashers.save(tmp_path, showing(discovery.finding, symptom, id), {})
    page = show()
    assert shown_ids(page) == ["d", "b", "a"]
    assert ["1 private finding" in text for text in texts(page, ".warning:visible")] == [True]


def test_a_further_harm_is_shown_and_counts_in_the_ranking(show, tmp_path, discovery):
    mild = showing(discovery.finding, "leaked_markup", "b")
    worse = with_sample(showing(mild, "wrong_value", "b"), deltas=((PAYLOAD,),)).sample
    crashers.save(tmp_path, showing(mild, "lost_call", "a"), {})
    crashers.save(tmp_path, mild.but(samples=(mild.sample, worse)), {})
    page = show("#finding-b")
    assert shown_ids(page) == ["b", "a"]
    assert texts(page, ".also .output") == [visible(PAYLOAD)]


def test_payloads_stay_text(show, tmp_path, discovery):
    finding, setup = discovery.finding, discovery.finding.sample.setup
    finding = with_sample(
        finding,
        setup=setup.but(engine=PAYLOAD, version=PAYLOAD, tool_parser=PAYLOAD, tokenizer=PAYLOAD),
        deltas=((PAYLOAD,),),
        expected=Message(content=PAYLOAD),
        replies={"whole": Reply(outcome="raised", error=PAYLOAD), "stream": Reply(reasoning=PAYLOAD)},
    ).but(
        title=f"`{PAYLOAD}`",
        formats=(PAYLOAD,),
        explanation=Explanation(
            passing_output=PAYLOAD, lines=(SourceLine(file=PAYLOAD, line=1, text=PAYLOAD),)
        ),
        confirmation=Confirmation(server=PAYLOAD, status="confirmed", curl=PAYLOAD),
    )
    crashers.save(tmp_path, finding, {"test_repro.py": PAYLOAD, "fixture.jsonl": PAYLOAD})
    page = show(f"#finding-{finding.id}")
    assert page.locator("script, img, [onerror]").count() == 1
    assert texts(page, ".output, .title code, .passing .text") == [visible(PAYLOAD)] * 3
    assert not set((tmp_path / "report.html").read_bytes().decode()) & set(UNSAFE)


def test_a_thousand_findings_can_be_searched_and_filtered(show, tmp_path, discovery):
    for number in range(1000):
        finding = showing(discovery.finding, "lost_call", f"n{number:03}", "bug" if number else "policy")
        finding = finding.but(formats=(f"family{number % 250}/x",), found_at=number + 1)
        (tmp_path / finding.id).mkdir()
        (tmp_path / finding.id / crashers.FINDING).write_text(dumps(finding.model_dump()))
    page = show()
    assert (page.locator("output").inner_text(), page.locator("#timeline path").count()) == (
        "1000 of 1000",
        1,
    )
    page.fill("input", "N777 type")
    assert shown_ids(page) == ["n777"]
    page.click("#matrix [data-family=family0]")
    assert shown_ids(page) == ["n250", "n500", "n750", "n000"]
    page.select_option("[name=kind]", "policy")
    assert shown_ids(page) == ["n000"]


def luminance(colour):
    channels = (int(value) / 255 for value in re.findall(r"\d+", colour)[:3])
    linear = (c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in channels)
    return sum(weight * c for weight, c in zip((0.2126, 0.7152, 0.0722), linear, strict=True))


COLOURS = """all => all.map(element => {
    let below = element;
    while (getComputedStyle(below).backgroundColor === "rgba(0, 0, 0, 0)") below = below.parentElement;
    return [getComputedStyle(element).color, getComputedStyle(below).backgroundColor];
})"""


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_it_is_readable_in_both_schemes_and_on_a_phone(show, tmp_path, discovery, scheme):
    save(tmp_path, discovery)
    crashers.save(tmp_path, showing(discovery.finding, "hang", "x", "robustness"), {})
    page = show(
        f"#finding-{discovery.finding.id}", color_scheme=scheme, viewport={"width": 380, "height": 700}
    )
    colours = page.eval_on_selector_all("body, body :not(option)", COLOURS)
    assert (luminance(colours[0][1]) < 0.5) == (scheme == "dark")
    for pair in colours:
        darker, lighter = sorted(map(luminance, pair))
        assert (lighter + 0.05) / (darker + 0.05) >= 4.5, pair
    assert page.evaluate("document.documentElement.scrollWidth") <= 380
