"""`fuzzcall report`."""

from pathlib import Path
from typing import Annotated

import typer

from fuzzcall.cli import options


def command(
    html: Annotated[
        Path | None,
        typer.Option("--html", metavar="FILE", help="Where to write it. [default: OUT/report.html]"),
    ] = None,
    out: options.Out = options.CRASHERS,
    as_json: options.Json = False,
) -> None:
    """Write the findings in a crashers folder as one HTML file."""
    import shlex

    from fuzzcall.cli.shared import notify_damage, print_json
    from fuzzcall.report.page import write_report
    from fuzzcall.report.text import one_line
    from fuzzcall.store import private

    path = html or out / "report.html"
    findings = write_report(out, path, notify_damage)
    hidden = sum(finding.private for finding in findings)
    if as_json:
        print_json({"report": str(path), "findings": len(findings), "private": hidden})
        return
    print(one_line(f"Wrote {path}: {len(findings)} finding(s)."))
    if hidden and private.is_private(out):
        print("Pass them on only privately, and do not publish the report.")
    elif hidden:
        root = private.root_of(out)
        advice = (
            f"`fuzzcall report --out {shlex.quote(str(root))}` draws them" if root else "Replay shows them"
        )
        print(one_line(f"{hidden} are left out. {advice}: pass them on only privately."))
