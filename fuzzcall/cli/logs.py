"""What `shrink` and `replay` do with a log. Only they import this, when they run."""

from collections.abc import Collection
from pathlib import Path

from rich.console import Console
from rich.progress import Progress

from fuzzcall.cli.shared import notify, notify_of_tools, print_json
from fuzzcall.logs.exchanges import read_log
from fuzzcall.logs.scan import Flags, scan
from fuzzcall.logs.tally import Reproduced, Tally
from fuzzcall.report.junit import write_junit
from fuzzcall.report.log import errors_of, log_json, log_junit, shared_title, show_log
from fuzzcall.shrink.minimise import save_beside
from fuzzcall.store import baseline
from fuzzcall.store.tools import declared_tools
from fuzzcall.trials.target import Targets


def _scanned(path: Path, flags: Flags, tools: str | None = None) -> Tally:
    if flags.names_format:
        flags.aims([])  # A wrong name is an error whatever the log holds.
    default_tools = declared_tools(tools, notify_of_tools) if tools else ()
    console = Console(stderr=True)
    with (
        Progress(console=console, transient=True, disable=not console.is_terminal) as progress,
        Targets(notify) as targets,
    ):
        task = progress.add_task("Reading the log", total=path.stat().st_size)
        exchanges = read_log(path, default_tools, lambda done: progress.update(task, completed=done))
        return scan(targets, flags, exchanges)


def _finish(tally: Tally, path: Path, folders: dict[str, Path], known: Collection[str], as_json: bool) -> int:
    """Prints the results, and returns the exit code."""
    errors = errors_of(tally, path)
    if as_json:
        print_json(log_json(tally, folders, known) | {"errors": errors})
    else:
        print(show_log(tally, folders, known))
    for error in errors:
        notify(f"fuzzcall: {error}")
    fails = any(not found.is_in(known) for found in tally.findings.values())
    return 130 if tally.interrupted else 2 if errors else int(fails)


def shrink_log(path: Path, flags: Flags, tools: str | None, out: Path, as_json: bool) -> int:
    tally = _scanned(path, flags, tools)
    reproduced = (found for found in tally.findings.values() if isinstance(found, Reproduced))
    folders = {found.id: save_beside(found.discovery, out, path)[1] for found in reproduced}
    return _finish(tally, path, folders, (), as_json)


def replay_log(
    path: Path, flags: Flags, baseline_file: Path | None, updating: bool, junit: Path | None, as_json: bool
) -> int:
    known = dict(baseline.load(baseline_file, updating).known)
    tally = _scanned(path, flags)
    # Neither a file nor the summary may be lost because the other cannot be written.
    try:
        if baseline_file and updating:
            # A log shows what happened to be asked, so an entry that it lacks is not known to be fixed.
            new = (found for found in tally.findings.values() if not found.is_in(known))
            known |= {found.shared_id: baseline.Known(title=shared_title(found)) for found in new}
            baseline.save(baseline_file, known)
            notify(f"Wrote {len(known)} known failures to {baseline_file}.")
        if junit:
            write_junit(junit, log_junit(tally, path, known))
    finally:
        code = _finish(tally, path, {}, known, as_json)
    return code
