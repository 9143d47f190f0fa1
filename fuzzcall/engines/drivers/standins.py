"""Stand-ins for torch and the other modules that an engine imports but does not parse with.

Only listed modules are stood in for, so a missing dependency of a parser stays an ImportError.
"""

import os
import sys
import traceback
from abc import ABCMeta
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from types import ModuleType, SimpleNamespace
from typing import Any

from fuzzcall.engines.drivers.worker import HarnessFault

# What the engines read from these modules and really use.
_FACTS: dict[str, object] = {
    "torch.__version__": "2.14.0",
    "torch.distributed.is_initialized": lambda: False,
    "torch.library.infer_schema": lambda *args, **kwargs: "",
    "torch.iinfo": lambda dtype: SimpleNamespace(min=-(2**63), max=2**63 - 1, bits=64),
    "torch.finfo": lambda dtype: SimpleNamespace(min=-1.0, max=1.0),
    "triton.__version__": "3.6.0",
    "uvloop.EventLoopPolicy": lambda: None,
    "torch.version.cuda": None,
    "torch.version.hip": None,
    "torch.int32.itemsize": 4,
    "torch.int64.itemsize": 8,
    "torch.float32.itemsize": 4,
}

# An engine takes the mere presence of these for hardware.
_ABSENT = frozenset({"torch.npu", "torch.musa", "torch.hpu", "torch.mlu"})

_serving = False


@contextmanager
def calls_forbidden(forbidden: bool = True) -> Iterator[None]:
    """While a request is served, the made-up result of a stand-in could change the reply."""
    global _serving
    before, _serving = _serving, forbidden
    try:
        yield
    finally:
        _serving = before


def _importing() -> bool:
    return any(
        frame.f_code.co_name == "<module>" and frame.f_globals["__name__"] != "__main__"
        for frame, _ in traceback.walk_stack(None)
    )


class StandIn(ABCMeta):
    """A class, so that it can be subclassed, used in annotations and asked for any attribute."""

    def __getattr__(cls, name: str) -> Any:
        if "_standing_in" not in vars(cls):
            raise AttributeError(name)
        return _attach(cls, name)

    def __call__(cls, *args: Any, **kwargs: Any) -> Any:
        if "_standing_in" not in vars(cls):
            return super().__call__(*args, **kwargs)  # one of the engine's own subclasses
        if _serving and not _importing():
            raise HarnessFault(f"the engine called {cls.__name__}, which is not installed")
        decorates = len(args) == 1 and not kwargs and callable(args[0])
        return args[0] if decorates else cls

    def __getitem__(cls, key: object) -> Any:
        return cls

    def __setitem__(cls, key: object, value: object) -> None:
        pass

    def __iter__(cls) -> Iterator[Any]:
        return iter(())

    def __bool__(cls) -> bool:
        return "_standing_in" not in vars(cls)

    def __enter__(cls) -> Any:
        return cls

    def __exit__(cls, *details: object) -> None:
        pass


def _attach(owner: Any, name: str) -> Any:
    path = f"{owner.__name__}.{name}"
    if path in _ABSENT or (name.startswith("__") and path not in _FACTS):
        raise AttributeError(name)
    value = _FACTS[path] if path in _FACTS else StandIn(path, (), {"_standing_in": True})
    setattr(owner, name, value)
    return value


class _Module(ModuleType):
    def __getattr__(self, name: str) -> Any:
        return _attach(self, name)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        """A submodule may share its name with a function of its package."""
        return _attach(self, "call")(*args, **kwargs)


class _Finder(MetaPathFinder, Loader):
    def __init__(self, names: Iterable[str]) -> None:
        self._prefixes = tuple(f"{name}." for name in names)

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        return ModuleSpec(name, self, is_package=True) if f"{name}.".startswith(self._prefixes) else None

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return _Module(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        pass


def install(packages: Iterable[str], gpu_code: Iterable[str]) -> None:
    """Stand in for torch and `packages` where they are missing, and always for the engine's `gpu_code`."""
    import transformers  # noqa: F401  It must learn that torch is missing before torch seems to be there.

    os.environ["TVM_FFI_DISABLE_TORCH_C_DLPACK"] = "1"  # or importing xgrammar runs a C++ compiler
    missing = [name for name in ("torch", *packages) if find_spec(name) is None]
    sys.meta_path.insert(0, _Finder([*missing, *gpu_code]))
