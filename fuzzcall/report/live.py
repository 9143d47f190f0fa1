"""A campaign's progress on standard error: one live line on a terminal, plain lines elsewhere."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich.console import Console
from rich.live import Live
from rich.text import Text

from fuzzcall.campaign.events import Event, Found, Note, Status
from fuzzcall.report.privacy import title_of
from fuzzcall.report.text import one_line

_FEWEST_SECONDS_BETWEEN_LINES, _MOST_SECONDS_BETWEEN_LINES = 10, 300


def _status_line(status: Status) -> str:
    left = status.seconds_left
    return (
        f"{status.share_done:4.0%}  findings {status.findings}  cases {status.cases:,} "
        f"({status.cases / status.seconds:,.0f}/s)  branches {status.branches:,}  targets {status.targets}"
    ) + (f"  {timedelta(seconds=round(left))} left" if left is not None else "")


@contextmanager
def watcher() -> Iterator[Callable[[Event], None]]:
    console = Console(stderr=True, soft_wrap=True)
    next_line = float(_FEWEST_SECONDS_BETWEEN_LINES)

    def show(event: Event) -> None:
        nonlocal next_line
        match event:
            case Note(line):
                console.print(Text(one_line(line)))
            case Found(finding):
                console.print(Text(one_line(f"found {finding.shared_id}: {title_of(finding)}")))
            case Status() if console.is_interactive:
                live.update(Text(_status_line(event), style="bold"), refresh=True)
            case Status() if event.seconds >= next_line:
                pause = min(
                    max(event.seconds / 10, _FEWEST_SECONDS_BETWEEN_LINES), _MOST_SECONDS_BETWEEN_LINES
                )
                next_line = event.seconds + pause
                console.print(Text(_status_line(event)))

    with Live(console=console, transient=True, auto_refresh=False, redirect_stdout=False) as live:
        yield show
