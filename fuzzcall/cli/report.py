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
    from fuzzcall.cli.shared import print_json
    from fuzzcall.report.page import write_report
    from fuzzcall.report.text import one_line

    path = html or out / "report.html"
    findings = write_report(out, path)
    private = sum(finding.denies_service for finding in findings)
    if as_json:
        print_json({"report": str(path), "findings": len(findings), "private": private})
        return
    print(one_line(f"Wrote {path}: {len(findings)} finding(s)."))
    if private:
        print(f"{private} can stall a server: disclose them privately, and do not publish the report.")
