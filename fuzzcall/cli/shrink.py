"""`fuzzcall shrink`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from fuzzcall.cli import options


def command(
    input: Annotated[
        Path,
        typer.Argument(
            metavar="INPUT", help="Raw output in FILE.txt, a log or fixtures in FILE.jsonl, or a crasher."
        ),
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
    api: Annotated[
        list[options.Api] | None,
        typer.Option("--api", case_sensitive=False, help="Repeats.  [default: the input's own]"),
    ] = None,
    expect: Annotated[
        Path | None,
        typer.Option("--expect", metavar="FILE", help="The right answer, as an OpenAI assistant message."),
    ] = None,
    cut: Annotated[bool, typer.Option("--cut", help="The output was cut by the length limit.")] = False,
    out: options.Out = options.CRASHERS,
    json: options.Json = False,
) -> None:
    """Minimise a failure. The input is never changed."""
    from fuzzcall.cli.logs import shrink_log
    from fuzzcall.cli.shared import aims_given, notify, notify_of_tools, print_json
    from fuzzcall.logs.exchanges import is_log
    from fuzzcall.logs.scan import Flags
    from fuzzcall.report.machine import finding_json
    from fuzzcall.report.shrink import passed_json, show_passed, show_shrunk
    from fuzzcall.shrink import inputs
    from fuzzcall.shrink.minimise import minimise_any, save_beside
    from fuzzcall.strategies.rewrite import with_request
    from fuzzcall.trials.target import Targets
    from fuzzcall.values.errors import FuzzcallError

    aims = aims_given(engine, family, model, tool_parser, reasoning_parser, plugin)
    if is_log(input):
        if expect or cut or id or api:
            raise FuzzcallError(
                f"{input}: it is a log, and --expect, --cut, --id and --api are for one output."
            )
        raise typer.Exit(shrink_log(input, Flags(aims, bool(family or model)), tools, out, json))
    given = inputs.Given(input, id, tools, engine or [], plugin, bool(family or model), aims, expect, cut)
    suspects = inputs.suspects(given, notify_of_tools)
    through = [
        replace(each, case=with_request(each.case, api=one.value)) for one in api or () for each in suspects
    ]
    with Targets(notify) as targets:
        run = minimise_any(targets, through or suspects)
    saved = [save_beside(shrunk.discovery, out, input) for shrunk in run.shrunk]
    if json:
        findings = [finding_json(finding, folder) for finding, folder in saved]
        passed = list(map(passed_json, run.passed))
        print_json({"cases": run.cases, "parses": run.parses, "findings": findings, "passed": passed})
    else:
        shown = (show_shrunk(shrunk, *each) for shrunk, each in zip(run.shrunk, saved, strict=True))
        print(*shown, *map(show_passed, run.passed), sep="\n\n")
    for setup in (each.setup for each in run.passed):
        notify(f"{input} does not fail on {setup.engine} {setup.version}: nothing to shrink.")
    raise typer.Exit(130 if run.interrupted else int(bool(saved)))
