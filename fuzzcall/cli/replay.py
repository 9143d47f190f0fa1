"""`fuzzcall replay`."""

from pathlib import Path
from typing import Annotated

import typer

from fuzzcall.cli import options


def command(
    paths: Annotated[
        list[Path], typer.Argument(metavar="PATH...", help="Crashers, fixture files, folders, or one log.")
    ],
    engines: options.Engines = None,
    families: options.Families = None,
    ids: Annotated[
        list[str] | None, typer.Option("--id", metavar="ID", help="Only this one. Repeats.")
    ] = None,
    strategies: Annotated[
        list[str] | None,
        typer.Option("--strategy", metavar="NAME", help="one, special, token or rand:SEED:MAX. Repeats."),
    ] = None,
    model: options.Model = None,
    tool_parser: options.ToolParser = None,
    reasoning_parser: options.ReasoningParser = None,
    plugin: options.Plugin = None,
    baseline_file: options.Baseline = None,
    update_baseline: options.UpdateBaseline = False,
    junit: options.Junit = None,
    fail_on: options.Failing = options.FailOn.robustness,
    as_json: options.Json = False,
) -> None:
    """Run crashers, fixture files or a log against engines."""
    from rich.console import Console
    from rich.progress import track

    from fuzzcall.cli.logs import replay_log
    from fuzzcall.cli.shared import aims_given, failing_classes, notify, print_json
    from fuzzcall.logs.exchanges import is_log
    from fuzzcall.logs.scan import Flags
    from fuzzcall.replay.replayer import Overrides, Replayer, select
    from fuzzcall.replay.result import Gate
    from fuzzcall.replay.spec import strategies_named
    from fuzzcall.report.junit import error_cases, write_junit
    from fuzzcall.report.privacy import asked_to_show, at_own_terminal, concealed, keyed
    from fuzzcall.report.replay import junit_cases, results_json, show_results
    from fuzzcall.store import baseline
    from fuzzcall.store.stored import gather
    from fuzzcall.trials.target import Targets
    from fuzzcall.untested import NOTHING_REPLAYED, replay_gaps
    from fuzzcall.values.errors import FuzzcallError

    if log := next(filter(is_log, paths), None):
        if len(paths) > 1 or ids or strategies:
            raise FuzzcallError(f"{log}: it is a log. Replay it alone, and without --id or --strategy.")
        aims = aims_given(engines, families, model, tool_parser, reasoning_parser, plugin)
        flags = Flags(aims, bool(families or model), failing_classes(fail_on))
        raise typer.Exit(replay_log(log, flags, baseline_file, update_baseline, junit, as_json))
    gate = Gate(failing_classes(fail_on), baseline.load(baseline_file, update_baseline).known)
    overrides = Overrides(
        model=model,
        families=tuple(families or ()),
        tool_parser=tool_parser,
        reasoning_parser=reasoning_parser,
        plugin=plugin,
        strategies=strategies_named(strategies),
    )
    damaged: list[str] = []
    stored = gather(paths, damaged.append)
    if damaged and not stored:
        raise FuzzcallError(damaged[0])
    if not (items := select(stored, families or (), ids or ())):
        raise FuzzcallError(f"{' '.join(map(str, paths))}: nothing to replay. Check the paths and --family.")
    with Targets(notify) as targets:
        running = Replayer(targets, overrides, gate.known).all(items, engines or ())
        total, console = len(items) * max(len(set(engines or ())), 1), Console(stderr=True)
        quiet = not console.is_terminal
        results = list(track(running, "Replaying", total, console=console, transient=True, disable=quiet))

    results = [keyed(result, gate.known) for result in results]
    shared = list(map(concealed, results))
    errors = [*damaged, *replay_gaps(shared, families or (), gate.known)]
    if not any(result.tested for result in results):
        errors.append(NOTHING_REPLAYED)
    # Neither a file nor the summary may be lost because the other cannot be written.
    try:
        if update_baseline and baseline_file:
            gate = Gate(gate.failing, gate.updated(shared))
            baseline.save(baseline_file, dict(gate.known))
            notify(f"Wrote {len(gate.known)} known failures to {baseline_file}.")
        if junit:
            write_junit(junit, [*junit_cases(shared, gate), *error_cases(errors)])
    finally:
        if as_json:
            print_json(results_json(results if asked_to_show() else shared, gate) | {"errors": errors})
        else:
            show_results(results if at_own_terminal() else shared, gate)
    for error in errors:
        notify(f"fuzzcall: {error}")
    raise typer.Exit(2 if errors else gate.exit_code(results))
