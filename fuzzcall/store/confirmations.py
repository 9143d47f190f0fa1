"""Marking a stored finding with what a real server made of it."""

from pathlib import Path

from fuzzcall.store import crashers, private
from fuzzcall.store.files import refuse_link, write_text, write_value
from fuzzcall.values.errors import FuzzcallError
from fuzzcall.values.finding import Confirmation


def crasher_folder(named: Path, root: Path) -> Path:
    """`named` is a crasher's folder, its finding.json, or the id of a finding under `root`."""
    for path in (named, root / named, (private.root_of(root) or root) / named):
        if crashers.is_crasher(path):
            return path.parent if path.name == crashers.FINDING else path
    raise FuzzcallError(f"{named}: no such finding here or in {root}. Name a crasher's folder.")


def record(folder: Path, confirmation: Confirmation) -> Path:
    """Returns the file that holds the curl command, which is too long to print."""
    script = refuse_link(folder) / "curl.sh"
    with crashers.locked(folder.parent):
        # Read again, because a run may have added to it meanwhile.
        write_value(folder / crashers.FINDING, crashers.load(folder).but(confirmation=confirmation))
        write_text(script, confirmation.curl + "\n")
    return script
