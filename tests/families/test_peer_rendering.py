"""Rendering against output that CanIToolCall made with the vendors' own templates."""

from fuzzcall.families import catalog
from fuzzcall.values.errors import DiscardError
from tests.families.peer import FIXTURES, message_of, request_of

MISSES = {
    "gpt-oss/harmony-compact-json": "the fixture's JSON has no spaces, and a message holds values, not text",
    "gpt-oss/harmony-marker-in-arguments": "a payload holds the stop token <|call|>, so it is discarded",
    "gpt-oss/harmony-marker-in-reasoning": "a payload holds the stop token <|call|>, so it is discarded",
    "gpt-oss/harmony-no-content-type": "no profile writes a call's header without a content type",
    "kimi/k26-no-call": "the encoder drops the reasoning of a turn without calls",
    "kimi/k26-multi-turn-second-call": "the call's id counts an earlier turn that the fixture lacks",
}


def is_complete_render(fixture):
    derived = any(tag == "truncated" or tag.startswith("x-derived") for tag in fixture["tags"])
    return fixture["provenance"]["kind"] == "template_render" and "expected" in fixture and not derived


def outputs(fixture):
    for profile in catalog.for_model(fixture["models"][0], fixture["family"]):
        try:
            yield catalog.load(profile.slug).render(request_of(fixture), message_of(fixture))[0]
        except DiscardError:
            continue


def test_all_but_the_named_fixtures_are_reproduced_byte_for_byte():
    complete = list(filter(is_complete_render, FIXTURES))
    assert len(complete) == 275
    assert {fixture["id"] for fixture in complete if fixture["raw_output"] not in outputs(fixture)} == set(
        MISSES
    )


def test_every_fixture_has_a_format_of_its_family():
    assert len(FIXTURES) == 469
    for fixture in FIXTURES:
        families = {profile.family for profile in catalog.for_model(fixture["models"][0], fixture["family"])}
        assert families == {fixture["family"]}, fixture["id"]
