"""`fuzzcall probe`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from fuzzcall.cli import options

if TYPE_CHECKING:
    from fuzzcall.probe.result import Result

_Text = str | None


def command(
    base_url: Annotated[_Text, Option(metavar="URL", help="As http://HOST:PORT/v1.")] = None,
    model: Annotated[_Text, Option(metavar="NAME", help="As the server names it.")] = None,
    api_key_env: Annotated[_Text, Option(metavar="VARIABLE", help="The variable that holds the key.")] = None,
    tools: options.Tools = None,
    samples: Annotated[Path | None, Option(metavar="FILE", help="Your requests, as JSON lines.")] = None,
    prompts: Annotated[int, Option(metavar="N", min=1, max=2000, help="Prompts for each bucket.")] = 20,
    seed: Annotated[int, Option(metavar="N", help="Chooses the prompts.")] = 0,
    temperature: Annotated[float, Option(metavar="T", help="Measured beside 0.")] = 0.7,
    reference: Annotated[
        Path | None, Option(metavar="RESULT", help="Judge the decision to call against this run.")
    ] = None,
    baseline: Annotated[
        Path | None, Option(metavar="RESULT", help="Exit 1 on a regression from this run.")
    ] = None,
    compare: Annotated[
        tuple[Path, Path] | None, Option(metavar="OLD NEW", help="Compare two results, and send nothing.")
    ] = None,
    max_requests: Annotated[int, Option(metavar="N", min=1, help="Requests in all.")] = 1000,
    concurrency: Annotated[int, Option(metavar="N", min=1, max=256, help="Requests at once.")] = 4,
    timeout: Annotated[str, Option(metavar="DURATION", help="For one request.")] = "2m",
    time: Annotated[str, Option(metavar="DURATION", help="For the whole probe.")] = "30m",
    max_tokens: Annotated[int, Option(metavar="N", min=1, help="For one reply.")] = 2048,
    model_revision: Annotated[_Text, Option(metavar="TEXT", help="Recorded in the result.")] = None,
    engine_version: Annotated[_Text, Option(metavar="TEXT", help="Recorded in the result.")] = None,
    tool_parser: Annotated[_Text, Option(metavar="NAME", help="Recorded in the result.")] = None,
    template: Annotated[Path | None, Option(metavar="FILE", help="Its hash is recorded.")] = None,
    out: Annotated[Path, Option(metavar="DIR", help="Each result gets a new file here.")] = Path("probes"),
    json: options.Json = False,
) -> None:
    """Measure how a deployment calls tools, with its real model."""
    from rich.console import Console
    from rich.progress import Progress

    from fuzzcall.cli.duration import parse_seconds
    from fuzzcall.cli.shared import notify
    from fuzzcall.probe import rates, saved
    from fuzzcall.probe.deployment import Address
    from fuzzcall.probe.run import INTERRUPTED, Limits, Probe
    from fuzzcall.probe.samples import chosen_prompts
    from fuzzcall.probe.stack import file_hash, read_stack
    from fuzzcall.report.probe import describe_result
    from fuzzcall.values.errors import FuzzcallError

    if compare and not base_url:
        old, new = map(saved.load_complete, compare)
        rates.require_comparable(old, new, compare[0])
        raise typer.Exit(_gate(old, new, json))
    if compare or not (base_url and model):
        raise FuzzcallError("Pass --base-url URL and --model NAME, or else --compare OLD NEW.")

    address = Address.of(base_url, model, api_key_env)
    limits = Limits(
        max_requests, concurrency, parse_seconds(timeout, "--timeout"), parse_seconds(time), max_tokens
    )
    chosen = chosen_prompts(tools, samples, prompts, seed, notify)
    probe = Probe(address, chosen, temperature, limits, saved.load(reference) if reference else None)
    before = saved.load_complete(baseline) if baseline else None
    if before:
        rates.require_comparable(before, probe.result(before.stack), baseline)
    given = {
        "model_revision": model_revision,
        "engine_version": engine_version,
        "parser": tool_parser,
        "template_sha256": file_hash(template) if template else None,
    }
    saved.require_writable(out)
    stack = read_stack(address, given)
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
        task = progress.add_task("Probing", total=probe.planned)
        probe.run(out / "raw", lambda: progress.advance(task))
    result = probe.result(stack)
    file = saved.save(out, result)
    notify(f"Saved {file}")
    if not json:
        print("\n".join(describe_result(result)))
    if result.stopped == INTERRUPTED:
        raise typer.Exit(130)
    (rates.require_complete if before else rates.require_measured)(result, file)
    raise typer.Exit(_gate(before, result, json))


def _gate(old: "Result | None", new: "Result", json: bool) -> int:
    from fuzzcall.cli.shared import print_json
    from fuzzcall.probe.rates import regressions
    from fuzzcall.report.probe import describe_comparison

    found = list(regressions(old, new)) if old else []
    if json:
        print_json({"result": new.model_dump(), "regressions": found})
    elif old:
        print("\n".join(describe_comparison(old, new, found)))
    return 1 if found else 0
