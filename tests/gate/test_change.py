"""Which statements a diff changes."""

import pytest

from fuzzcall.campaign.gate.change import change_in, differing_files
from fuzzcall.engines.checkouts import Source

BEFORE = """
LIMIT = 3

class Parser:
    opener = "<call>"

    def read(self, text):
        '''Reads.'''
        if text:
            text = text.strip()
            self.seen = True
        return text

def helper():
    return 1
"""


@pytest.fixture
def change(tmp_path):
    def of(old, new):
        sides = [Source(tmp_path / side, "p", "") for side in ("base", "head")]
        for source, text in zip(sides, (BEFORE, BEFORE.replace(old, new)), strict=True):
            (source.root / "p").mkdir(parents=True)
            (source.root / "p/m.py").write_text(text)
        return change_in(differing_files(*sides), *sides)

    return of


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Reads.", "Reads text."),
        ("return text", "return (text)  # Why."),
        ("\n", "\r\n"),
        ("\nLIMIT", "\ufeffLIMIT"),
    ],
)
def test_comments_and_layout_change_nothing(change, old, new):
    assert not change(old, new)


@pytest.mark.parametrize(
    ("old", "new", "texts", "words"),
    [
        ("strip()", "strip('ab')", ["text = text.strip('ab')"], ("ab",)),
        ("            self.seen = True\n", "", ["text = text.strip()"], ()),
        ("            self.seen", "        self.seen", ["self.seen = True"], ()),
        ("if text:", "if len(text) > 9:", ["if len(text) > 9:"], (9,)),
    ],
)
def test_a_statement_that_is_changed_moved_or_deleted(change, old, new, texts, words):
    found = change(old, new)
    assert ([each.text for each in found.statements], found.words, found.at_import) == (texts, words, ())
    assert found.functions == (("p/m.py", "Parser.read"),)


@pytest.mark.parametrize(
    ("old", "new", "name"),
    [
        ("= 3", "= 4", "LIMIT"),
        ("<call>", "<go>", "Parser"),
        ("def helper():\n    return 1", "", "helper"),
        ("= 3", "= (", ""),
    ],
)
def test_what_runs_on_import_is_known_by_its_name(change, old, new, name):
    assert change(old, new).at_import == (("p/m.py", name),)
