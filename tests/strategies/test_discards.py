import pytest

from fuzzcall.families import catalog
from tests.strategies.drawn import drawn

DRAWS = 300


@pytest.mark.parametrize("slug", [profile.slug for profile in catalog.profiles() if profile.renders])
def test_under_one_case_in_twenty_is_discarded(slug):
    assert list(drawn(slug, DRAWS)).count(None) < DRAWS / 20
