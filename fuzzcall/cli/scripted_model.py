"""`fuzzcall scripted-model`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from fuzzcall.cli import options


def command(
    family: Annotated[str | None, Option(metavar="FORMAT", help="One format, as deepseek/v31.")] = None,
    model: options.Model = None,
    tool_parser: Annotated[str | None, Option(metavar="NAME", help="The Modelfile's parser.")] = None,
    out: Annotated[Path, Option(metavar="DIR", help="The model gets a folder of its own in it.")] = Path(),
) -> None:
    """Write a tiny model that emits what its prompt spells, for fuzzing your own server."""
    from fuzzcall.engines.servers import model_name, write_model
    from fuzzcall.families import catalog
    from fuzzcall.report.text import one_line
    from fuzzcall.values.errors import FuzzcallError

    if bool(family) == bool(model):
        raise FuzzcallError("Say which format the model writes, with either --family or --model.")
    format = catalog.load(family) if family else catalog.load_model(model)
    folder = out / model_name(format)
    write_model(format, folder, tool_parser)
    print(one_line(str(folder)))
