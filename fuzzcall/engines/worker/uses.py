"""The engine's code that a parser class can get to, found without running it."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from importlib import import_module
from types import CodeType, FunctionType, ModuleType

from fuzzcall.engines.worker.code import Code

_WRAPPERS = ("__func__", "__wrapped__", "fget", "func")


def loaded_files(code: Code) -> list[str]:
    paths = (
        vars(module).get("__file__") for module in list(sys.modules.values()) if type(module) is ModuleType
    )
    return sorted(filter(None, (code.relative(path) for path in paths if isinstance(path, str))))


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)


class _Walk:
    def __init__(self, code: Code) -> None:
        self._code = code
        self._seen: dict[int, object] = {}
        self.names: set[tuple[str, str]] = set()

    def _file_of(self, module: object) -> str | None:
        """None for a module that is none of the parsers'."""
        file = (
            self._code.relative(str(vars(module).get("__file__"))) if isinstance(module, ModuleType) else None
        )
        return file if file and file.startswith(self._code.traced) else None

    def visit(self, thing: object) -> None:
        if id(thing) in self._seen:
            return
        self._seen[id(thing)] = thing
        for child in self._children(thing):
            self.visit(child)

    def _children(self, thing: object) -> Iterable[object]:
        if isinstance(thing, dict):
            return list(thing.values())
        if isinstance(thing, list | tuple):
            return thing
        if not isinstance(thing, type | FunctionType):
            if isinstance(thing, str | int | ModuleType) or thing is None:
                return ()
            wrapped = [
                getattr(thing, name, None)
                for name in _WRAPPERS
                if callable(thing) or hasattr(thing, "__get__")
            ]
            return [type(thing), *wrapped]
        module = sys.modules.get(thing.__module__)
        own = self._file_of(module)
        if own:
            self.names.add((own, thing.__qualname__.partition(".")[0]))
        if isinstance(thing, type):
            # A class that is made at run time names another module than that of its bases.
            made = any(self._file_of(sys.modules.get(base.__module__)) for base in thing.__mro__)
            return [*thing.__bases__, *vars(thing).values()] if made else ()
        return [vars(thing).get("__wrapped__"), *(self._referred(thing, module) if own else ())]

    def _referred(self, function: FunctionType, home: object) -> Iterator[object]:
        names = set(_names_in(function.__code__))
        modules = [home, *(vars(home).get(name) for name in names)]
        for name in names:  # An import inside the function.
            if "." in name and name.replace(".", "/").startswith(self._code.traced):
                with suppress(Exception):
                    modules.append(import_module(name))
        for module in modules:
            for name in names.intersection(vars(module)) if (file := self._file_of(module)) else ():
                self.names.add((file or "", name))
                yield vars(module)[name]


def names_used(code: Code, classes: Iterable[type]) -> list[tuple[str, str]]:
    """Each top-level name, with its file. It errs towards too many."""
    walk = _Walk(code)
    for each in classes:
        walk.visit(each)
    return sorted(walk.names)
