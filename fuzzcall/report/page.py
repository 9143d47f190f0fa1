"""The HTML report: one file that loads nothing else."""

from base64 import b64encode
from collections import Counter
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from fuzzcall.report import describe, marking, overview
from fuzzcall.report.text import visible
from fuzzcall.store import crashers, state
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
        return read_text(path).strip() if path.is_file() and not path.is_symlink() else ""


def read_crashers(root: Path) -> list[Crasher]:
    """Most harmful first."""
    found = [Crasher(folder, crashers.load(folder)) for folder in crashers.folders_in(root)]
    return sorted(found, key=lambda crasher: crasher.finding.order)


def _as_text(value: object) -> object:
    """Applied to everything that a template writes, before it is escaped."""
    return value if isinstance(value, Markup) else visible(str(value))


def write_report(root: Path, path: Path) -> list[Finding]:
    """Writes the report on a crashers folder, and gives the findings in it."""
    if path.suffix.lower() not in (".html", ".htm"):
        raise FuzzcallError(f"{path}: the report is HTML. Name a file that ends in .html.")
    found, targets = read_crashers(root), state.target_summaries(root)
    if not (found or targets):
        raise FuzzcallError(
            f"{root}: no findings and no campaign there. Run `fuzzcall run`, or pass its --out."
        )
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
        classes=Counter(finding.verdict.class_ for finding in findings),
        targets=sorted(targets, key=lambda target: (target.engine, target.version, target.format)),
        script=Markup(script),
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
    )
    write_text(path, page)
    return findings
