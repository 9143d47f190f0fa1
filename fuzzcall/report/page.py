"""The HTML report: one file that loads nothing else."""

from base64 import b64encode
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from fuzzcall.report import describe, marking, overview
from fuzzcall.report.text import visible
from fuzzcall.store import crashers, private, state
from fuzzcall.store.export import FIXTURE
from fuzzcall.store.files import read_text, write_text
from fuzzcall.triage.repro.write import NO_REPRO, REPRO
from fuzzcall.values.errors import FuzzcallError
from fuzzcall.values.finding import Finding

_TEMPLATES = Path(__file__).with_name("templates")


@dataclass(frozen=True)
class Crasher:
    """A finding, and the files beside it. The report starts no engine and loads no format."""

    folder: Path
    finding: Finding

    def file(self, name: str) -> str:
        path = self.folder / name
        # A link in a folder that came from elsewhere must not pull a private file into the report.
        with suppress(FuzzcallError):
            return read_text(path).strip() if path.is_file() and not path.is_symlink() else ""
        return ""


def read_crashers(root: Path, damaged: crashers.Damaged | None = None) -> list[Crasher]:
    """Most harmful first."""
    found = [
        Crasher(Path(each.where), each.finding) for each in crashers.read(crashers.folders_in(root), damaged)
    ]
    return sorted(found, key=lambda crasher: crasher.finding.order)


def _as_text(value: object) -> object:
    """Applied to everything that a template writes, before it is escaped."""
    return value if isinstance(value, Markup) else visible(str(value))


def write_report(root: Path, path: Path, damaged: crashers.Damaged = lambda _: None) -> list[Finding]:
    """Writes the report on a crashers folder, and gives its findings. Only a private folder's shows all."""
    if path.suffix.lower() not in (".html", ".htm"):
        raise FuzzcallError(f"{path}: the report is HTML. Name a file that ends in .html.")
    faults: list[str] = []
    stored, targets = read_crashers(root, faults.append), state.target_summaries(root, faults.append)
    if not (stored or targets):
        nothing = f"{root}: no findings and no campaign there. Run `fuzzcall run`, or pass its --out."
        raise FuzzcallError(faults[0] if faults else nothing)
    for fault in faults:
        damaged(fault)
    found, withheld = stored, []
    if not private.is_private(root):
        found = [Crasher(each.folder, each.finding.shared) for each in stored if not each.finding.private]
        withheld = [each.finding.shared_id for each in stored if each.finding.private]
    findings = [crasher.finding for crasher in found]
    script = (_TEMPLATES / "report.js").read_text(encoding="utf-8")
    environment = Environment(
        loader=FileSystemLoader(_TEMPLATES),
        autoescape=True,
        finalize=_as_text,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(
        describe=describe, marking=marking, overview=overview, REPRO=REPRO, NO_REPRO=NO_REPRO, FIXTURE=FIXTURE
    )
    page = environment.get_template("report.html").render(
        crashers=found,
        findings=findings,
        withheld=sorted(withheld),
        classes=Counter(finding.verdict.class_ for finding in findings),
        targets=sorted(targets, key=lambda target: (target.engine, target.version, target.format)),
        script=Markup(script),
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
    )
    write_text(path, page)
    return [crasher.finding for crasher in stored]
