"""`fuzzcall shrink`."""

from pathlib import Path
from typing import Annotated

import typer

from fuzzcall.cli import options


def command(
    input: Annotated[
        Path,
        typer.Argument(metavar="INPUT", help="A crasher, a fixture FILE.jsonl, or raw output in FILE.txt."),
    ],
    id: Annotated[
        str | None, typer.Option("--id", metavar="ID", help="Which record of a fixture file.")
    ] = None,
    engine: options.Engines = None,
    family: options.Families = None,
    model: options.Model = None,
    tool_parser: options.ToolParser = None,
    reasoning_parser: options.ReasoningParser = None,
    plugin: options.Plugin = None,
    tools: options.Tools = None,
    out: options.Out = options.CRASHERS,
    json: options.Json = False,
) -> None:
    """Minimise a failure. The input is never changed."""
    from fuzzcall.cli.shared import aims_of, notify, print_json
    from fuzzcall.report.machine import finding_json
    from fuzzcall.report.terminal import show_finding
    from fuzzcall.shrink import inputs
    from fuzzcall.shrink.minimise import minimise_any, save_beside
    from fuzzcall.trials.target import Targets
    from fuzzcall.values.finding import Aim

    def aims(families: list[str]) -> list[Aim]:
        return aims_of(
            engine, family or ([] if model else families), model, tool_parser, reasoning_parser, plugin
        )

    given = inputs.Given(input, id, tools, engine or [], plugin, bool(family or model), aims)
    with Targets(notify) as targets:
        run = minimise_any(targets, inputs.suspects(given, notify))
    saved = [save_beside(shrunk.discovery, out, input) for shrunk in run.shrunk]
    if json:
        findings = [finding_json(finding, folder) for finding, folder in saved]
        print_json({"cases": run.cases, "parses": run.parses, "findings": findings})
    else:
        for shrunk, (finding, folder) in zip(run.shrunk, saved, strict=True):
            print(show_finding(finding, folder))
            before, after = shrunk.length_before, len(finding.sample.output)
            print(f"\nShrunk from {before:,} to {after:,} characters in {shrunk.attempts:,} attempts.")
    for name in run.passing:
        notify(f"{input} does not fail on {name}: nothing to shrink.")
    raise typer.Exit(130 if any(shrunk.interrupted for shrunk in run.shrunk) else int(bool(saved)))
