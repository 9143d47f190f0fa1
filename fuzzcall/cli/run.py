"""`fuzzcall run`."""

from pathlib import Path
from typing import Annotated

import typer

from fuzzcall.cli import options


def command(
    context: typer.Context,
    engine: options.Engines = None,
    base: Annotated[
        str | None,
        typer.Option(
            "--base", metavar="SPEC_OR_REF", help="Fail only on what regressed since this engine or git ref."
        ),
    ] = None,
    family: options.Families = None,
    model: options.Model = None,
    tool_parser: options.ToolParser = None,
    reasoning_parser: options.ReasoningParser = None,
    plugin: options.Plugin = None,
    tools: options.Tools = None,
    api: options.Apis = None,
    time: Annotated[
        str | None, typer.Option("--time", metavar="TIME", help="Such as 60s or 8h.  [default: 1m]")
    ] = None,
    cases: Annotated[
        int | None, typer.Option("--cases", metavar="N", min=1, help="In place of --time; a seed repeats it.")
    ] = None,
    mode: Annotated[
        options.Mode, typer.Option("--mode", help="atheris mutates output under libFuzzer.")
    ] = options.Mode.structured,
    seed: options.Seed = None,
    jobs: Annotated[
        int | None, typer.Option("--jobs", metavar="N", min=1, help="Processes.  [default: every core]")
    ] = None,
    cluster: Annotated[
        str | None, typer.Option("--cluster", metavar="ADDRESS", help="Run on this Dask scheduler's workers.")
    ] = None,
    out: options.Out = options.CRASHERS,
    baseline: options.Baseline = None,
    update_baseline: options.UpdateBaseline = False,
    fail_on: options.Failing = options.FailOn.robustness,
    junit: options.Junit = None,
    markdown: Annotated[
        Path | None,
        typer.Option("--markdown", metavar="FILE", help="With --base, a summary for a pull request."),
    ] = None,
    show_changed: Annotated[
        bool, typer.Option("--show-changed", help="With --base, show behaviour that changed and is no worse.")
    ] = False,
    json: options.Json = False,
) -> None:
    """Fuzz engines, and save each distinct failure, shrunk."""
    import secrets

    from fuzzcall.campaign.gate.run import run_gate
    from fuzzcall.campaign.guided.libfuzzer import atheris_site
    from fuzzcall.campaign.lanes import cluster_lanes, local_lanes
    from fuzzcall.campaign.plan import Plan, Tactics
    from fuzzcall.campaign.run import run_campaign
    from fuzzcall.cli.duration import parse_seconds
    from fuzzcall.cli.ending import Ending
    from fuzzcall.cli.settings import unless_overruled
    from fuzzcall.cli.shared import aims_of, failing_classes, notify, notify_of_tools
    from fuzzcall.cli.sides import head_and_base
    from fuzzcall.engines import specs
    from fuzzcall.report.live import watcher
    from fuzzcall.store import baseline as baselines
    from fuzzcall.store.tools import read_tools
    from fuzzcall.values.errors import FuzzcallError
    from fuzzcall.values.exchange import APIS

    time = unless_overruled(context, "time", time, "cases")
    cases = unless_overruled(context, "cases", cases, "time")
    family = unless_overruled(context, "family", family, "model")
    model = unless_overruled(context, "model", model, "family")
    if time and cases:
        raise FuzzcallError("--time and --cases both set the budget. Pass one of them.")
    seconds = None if cases else parse_seconds("1m" if time is None else time)
    atheris = mode is options.Mode.atheris
    if atheris and api and api != [options.Api.chat]:
        raise FuzzcallError("--mode atheris tests through chat alone. Leave out --api, or that mode.")
    engine, against = head_and_base(engine, base, plugin, atheris, bool(markdown or show_changed))
    aims = aims_of(engine, family, model, tool_parser, reasoning_parser, plugin)
    known = baselines.load(baseline, update_baseline).known
    if seed is None:
        # A gate must give a change the same answer twice, and the base's replies are cached by case.
        seed = 0 if against else secrets.randbelow(10**6)
    toolbox = read_tools(tools, notify_of_tools, seed) if tools else None
    if atheris and not cluster:
        atheris_site()
    for spec in dict.fromkeys(aim.engine for aim in aims if not cluster):
        specs.prepare(spec, notify)
    against = against.prepared(notify) if against and not cluster else against
    apis = tuple(each for each in APIS if each in (api or APIS))
    tactics = Tactics(toolbox, fail_on is options.FailOn.policy, atheris=atheris, base=against, apis=apis)
    asked = [aims[0].format] if model else family or []
    plan = Plan(tuple(aims), out, seed, seconds, cases, tactics, chosen=bool(against) and not asked)
    updated, skipped = baseline if update_baseline else None, len(toolbox.skipped) if toolbox else 0
    ending = Ending(out, asked, known, updated, failing_classes(fail_on), junit, json, skipped)

    with cluster_lanes(cluster) if cluster else local_lanes(jobs) as lanes, watcher() as show:
        result = run_gate(plan, lanes, show) if against else run_campaign(plan, lanes, show, known)
    raise typer.Exit(ending.of(result, markdown, show_changed))
