"""`fuzzcall confirm`."""

from pathlib import Path
from typing import Annotated

import typer

from fuzzcall.cli import options


def command(
    finding: Annotated[Path, typer.Argument(metavar="FINDING", help="A crasher's folder, or its id.")],
    engine: Annotated[
        str | None,
        typer.Option(metavar="SPEC", help="A server or a URL. By default, the engine's own server."),
    ] = None,
    out: options.Out = options.CRASHERS,
    json: options.Json = False,
) -> None:
    """Replay a finding through a real server, and record whether it shows there."""
    from fuzzcall.cli.shared import notify, print_json
    from fuzzcall.report.confirm import describe_confirmation
    from fuzzcall.store import confirmations, crashers
    from fuzzcall.store.trust import require_trusted_model
    from fuzzcall.triage.confirm import confirm, server_aim
    from fuzzcall.trials.target import Targets
    from fuzzcall.values.verdict import FAILING

    folder = confirmations.crasher_folder(finding, out)
    found = crashers.load(folder)
    require_trusted_model(found.sample.setup.aim)
    with Targets(notify) as targets:
        confirmation, reply = confirm(targets.open(server_aim(found, engine)), found)
    script = confirmations.record(folder, confirmation)
    if json:
        print_json({"id": found.id, **confirmation.model_dump()})
    else:
        print("\n".join(describe_confirmation(found, confirmation, reply, script)))
    raise typer.Exit(int(confirmation.status == "confirmed" and found.verdict.class_ in FAILING))
