"""libFuzzer inside a worker's fork. It keeps the corpus and picks from it; the host mutates and judges.

libFuzzer owns the main loop, so from here on the fork answers its jobs from inside the fuzz target.
"""

import os
import sys
import traceback
from collections.abc import Callable, Collection, Iterator
from itertools import count
from types import FunctionType
from typing import Any

from fuzzcall.engines.drivers.worker import Json

ENTRY = "libfuzzer"
MOST_BYTES = 1 << 14
_FLAGS = (
    f"-max_len={MOST_BYTES}",
    "-len_control=0",
    # Every input that reaches the mutator is then a member of the corpus.
    "-mutate_depth=1",
    "-cross_over=0",
    # The worker has its own limits, and reports its own death. To atheris, a timeout of 0 is not "none".
    f"-timeout={10**8}",
    "-rss_limit_mb=0",
    *(f"-handle_{name}=0" for name in ("abrt", "bus", "fpe", "ill", "int", "segv", "term", "xfsz")),
    f"-exact_artifact_path={os.devnull}",
    "-verbosity=0",
)


def _functions(owner: Any, module: str) -> Iterator[FunctionType]:
    for member in list(vars(owner).values()):
        if issubclass(type(member), type):
            if member.__module__ == module and member.__qualname__.startswith(_prefix(owner)):
                yield from _functions(member, module)
        elif getattr(type(member), "__module__", "") in ("builtins", "functools"):
            # A method may lie inside a property or a decorator.
            inner = (getattr(member, name, None) for name in ("fget", "func", "__wrapped__"))
            yield from (each for each in (member, *inner) if isinstance(each, FunctionType))


def _prefix(owner: Any) -> str:
    return f"{owner.__qualname__}." if isinstance(owner, type) else ""


def _instrument(atheris: Any, files: Collection[str]) -> None:
    for name, module in list(sys.modules.items()):
        if getattr(module, "__dict__", {}).get("__file__") in files:
            for function in _functions(module, name):
                if function.__code__.co_filename in files:
                    # What comparisons reveal is of use only to libFuzzer's own mutator.
                    function.__code__ = atheris.patch_code(function.__code__, False, nested=True)


def fuzz(start: Json, reply: Callable[[Json], None], serve: Callable[[], Json]) -> None:
    """Returns only if it cannot start. `serve` answers jobs up to the host's next word to libFuzzer."""
    sys.path.append(start["site"])
    try:
        import atheris
    except ImportError as error:
        reply({"outcome": "refused", "error": str(error)})
        return
    finally:
        sys.path.pop()

    picks = count()

    def mutate(parent: bytes, most: int, seed: int) -> bytes:
        while True:
            reply({"body": {"parent": parent, "pick": next(picks)}})
            if mutant := wait().get("mutant"):
                return bytes(mutant)

    def test(data: bytes) -> None:
        # libFuzzer tries two inputs of its own before it asks for any.
        if data.strip():
            reply({"body": {}})
            wait()

    def wait() -> Json:
        try:
            return serve()
        except BaseException:
            traceback.print_exc()
            os._exit(1)

    _instrument(atheris, set(start["files"]))
    atheris.Setup(["fuzzcall", *_FLAGS, f"-seed={start['seed']}"], test, custom_mutator=mutate)
    atheris.Fuzz()
