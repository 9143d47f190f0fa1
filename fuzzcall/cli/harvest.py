"""`fuzzcall harvest`."""

from pathlib import Path
from typing import Annotated

import typer

from fuzzcall.cli import options


def command(
    out: options.Out = options.CRASHERS,
    corpus: Annotated[Path, typer.Option("--corpus", metavar="DIR", help="Where fixtures go.")] = Path(
        "corpus"
    ),
    engines: options.Engines = None,
    plugin: options.Plugin = None,
    include_own_tools: Annotated[
        bool, typer.Option("--include-own-tools", help="Also take findings that hold text from --tools.")
    ] = False,
    include_dos: Annotated[
        bool, typer.Option("--include-dos", help="Also take hangs and superlinear time.")
    ] = False,
    as_json: options.Json = False,
) -> None:
    """Replay findings, and add them to a corpus as regression fixtures."""
    from collections import Counter

    from fuzzcall.cli.shared import notify, notify_damage, print_json
    from fuzzcall.harvest import Harvest
    from fuzzcall.report.text import one_line
    from fuzzcall.store import crashers
    from fuzzcall.trials.target import Targets
    from fuzzcall.values.errors import FuzzcallError

    damaged: list[str] = []
    if not (findings := crashers.load_all(out, damaged.append)):
        nothing = f"{out}: holds no findings. Run `fuzzcall run` first, or pass --out."
        raise FuzzcallError(damaged[0] if damaged else nothing)
    for fault in damaged:
        notify_damage(fault)
    results = []
    with Targets(notify) as targets:
        harvest = Harvest(targets, corpus, engines or (), plugin, include_dos, include_own_tools)
        for each in harvest.all(findings, out):
            results.append(each)
            if not as_json and each.status != "present":
                print(one_line(f"{each.status} {each.id}: {each.detail}"), flush=True)
    count = Counter(each.status for each in results)
    if as_json:
        print_json({"version": 1, "added": count["added"], "results": [each._asdict() for each in results]})
    else:
        tally = f"{count['added']} added, {count['present']} already there, {count['skipped']} skipped"
        print(one_line(f"{corpus}: {tally}."))
    raise typer.Exit(2 if count["error"] or damaged else 0)
