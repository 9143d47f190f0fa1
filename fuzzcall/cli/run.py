"""`fuzzcall run`."""

from typing import Annotated

import typer

from fuzzcall.cli import options


def command(
    context: typer.Context,
    engine: options.Engines = None,
    family: options.Families = None,
    model: options.Model = None,
    tool_parser: options.ToolParser = None,
    reasoning_parser: options.ReasoningParser = None,
    plugin: options.Plugin = None,
    tools: options.Tools = None,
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
    json: options.Json = False,
) -> None:
    """Fuzz engines, and save each distinct failure, shrunk."""
    import secrets

    from fuzzcall.campaign.guided.libfuzzer import atheris_site
    from fuzzcall.campaign.lanes import cluster_lanes, local_lanes
    from fuzzcall.campaign.plan import Plan, Tactics
    from fuzzcall.campaign.recheck import updated_baseline
    from fuzzcall.campaign.run import run_campaign
    from fuzzcall.cli.duration import parse_seconds
    from fuzzcall.cli.settings import unless_overruled
    from fuzzcall.cli.shared import aims_of, failing_classes, notify, print_json
    from fuzzcall.engines import specs
    from fuzzcall.report.junit import write_junit
    from fuzzcall.report.live import watcher
    from fuzzcall.report.machine import summary_json, summary_junit
    from fuzzcall.report.privacy import at_own_terminal
    from fuzzcall.report.summary import show_summary
    from fuzzcall.store import baseline as baselines
    from fuzzcall.store.tools import read_tools
    from fuzzcall.untested import with_run_gaps
    from fuzzcall.values.errors import FuzzcallError

    time = unless_overruled(context, "time", time, "cases")
    cases = unless_overruled(context, "cases", cases, "time")
    family = unless_overruled(context, "family", family, "model")
    model = unless_overruled(context, "model", model, "family")
    if time and cases:
        raise FuzzcallError("--time and --cases both set the budget. Pass one of them.")
    seconds = None if cases else parse_seconds("1m" if time is None else time)
    seed = secrets.randbelow(10**6) if seed is None else seed
    aims = aims_of(engine, family, model, tool_parser, reasoning_parser, plugin)
    known = baselines.load(baseline, update_baseline).known
    skipped: list[str] = []
    toolbox = read_tools(tools, notify if at_own_terminal() else skipped.append, seed) if tools else None
    if skipped:
        notify(
            f"{tools}: skipping {len(skipped)} of the tools. Run this at a terminal to see which, and why."
        )
    tactics = Tactics(toolbox, fail_on is options.FailOn.policy, atheris=mode is options.Mode.atheris)
    if tactics.atheris and not cluster:
        atheris_site()
    for spec in dict.fromkeys(aim.engine for aim in aims if not cluster):
        specs.prepare(spec, notify)

    with cluster_lanes(cluster) if cluster else local_lanes(jobs) as lanes, watcher() as show:
        summary = run_campaign(Plan(tuple(aims), out, seed, seconds, cases, tactics), lanes, show, known)
    if not summary.cases:
        if summary.interrupted:
            raise typer.Exit(130)
        reasons = (*summary.errors, *summary.unsupported.values(), "Give a larger budget.")
        raise FuzzcallError(f"Nothing was tested. {reasons[0]}")

    classes = failing_classes(fail_on)
    accepted = updated_baseline(known, summary.findings, summary.fixed) if update_baseline else known
    failing = {f.id for f in summary.findings if f.verdict.class_ in classes and not f.is_in(accepted)}
    summary = with_run_gaps(summary, [aims[0].format] if model else family or (), known, bool(failing))
    # Neither a file nor the summary may be lost because the other cannot be written.
    try:
        if baseline and update_baseline:
            baselines.save(baseline, accepted)
            notify(f"Wrote {len(accepted)} known failures to {baseline}.")
        if junit:
            write_junit(junit, summary_junit(summary, out, failing))
    finally:
        if json:
            print_json(summary_json(summary, out, known))
        else:
            print(show_summary(summary, out, known))
    raise typer.Exit(130 if summary.interrupted else 2 if summary.errors else int(bool(failing)))
