"""Marking a stored finding as fixed, in its finding.json and in a file that a listing shows."""

from pathlib import Path

from fuzzcall.store import crashers
from fuzzcall.store.files import refuse_link, write_text, write_value
from fuzzcall.store.merge import save_merged
from fuzzcall.values.finding import Finding, Fix


def mark(folder: Path, fix: Fix | None) -> None:
    """None says that it fails again."""
    stored = crashers.load(folder)
    if fix and fix.remains and fix.remains.private and not stored.private:
        return  # A shared folder may not hold what remains, and the finding is not fixed.
    if stored.fix == fix:
        return
    with crashers.locked(refuse_link(folder).parent):
        # Read again, because a run may have added to it meanwhile.
        write_value(folder / crashers.FINDING, crashers.load(folder).but(fix=fix))
        if fix is None:
            (folder / crashers.FIXED).unlink(missing_ok=True)
        else:
            write_text(folder / crashers.FIXED, f"{fix.word.capitalize()} on {fix.on}.\n")


def save(root: Path, finding: Finding) -> None:
    """Marks the finding, and saves it first if the folder lacks it."""
    folder = crashers.folder_of(root, finding)
    if not crashers.is_crasher(folder):
        save_merged(root, finding.but(fix=None), {})
    mark(crashers.folder_of(root, finding), finding.fix)
