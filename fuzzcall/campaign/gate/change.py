"""What differs between two versions of an engine's source. Comments and layout do not count."""

import ast
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from pathlib import Path
from typing import NamedTuple

from fuzzcall.engines.checkouts import Source
from fuzzcall.values.exchange import Arc, Function

_BLOCKS = ("body", "orelse", "finalbody", "handlers", "cases")
_LONGEST_WORD = 40
_MOST_WORDS = 16


class Statement(NamedTuple):
    """One in a function. Of a compound statement, only its header."""

    file: str
    function: str
    first: int
    last: int
    text: str


@dataclass(frozen=True)
class Change:
    statements: tuple[Statement, ...] = ()
    """Those that are new or changed, or that come just before a deleted one."""
    at_import: tuple[tuple[str, str], ...] = ()
    """Files that changed outside any function, each with the top-level name that changed, if there is one."""
    words: tuple[str | int, ...] = ()
    """The constants that the change writes or removes."""
    context: str = ""
    """The names of its files and functions, and the conditions around it."""

    def __bool__(self) -> bool:
        return bool(self.statements or self.at_import)

    @property
    def functions(self) -> tuple[Function, ...]:
        return tuple(dict.fromkeys((each.file, each.function) for each in self.statements))

    @property
    def names(self) -> set[tuple[str, str]]:
        """Each changed class, function or variable at the top of a file."""
        return {*self.at_import, *((file, name.partition(".")[0]) for file, name in self.functions)}

    def run_by(self, arcs: Iterable[Arc]) -> frozenset[Statement]:
        lines = {(file, line) for file, _, line in arcs}
        return frozenset(
            each
            for each in self.statements
            if any((each.file, line) in lines for line in range(each.first, each.last + 1))
        )


@dataclass(frozen=True)
class _Item:
    code: str
    """Its syntax, and the blocks that it stands in."""
    node: ast.AST = field(compare=False)
    around: tuple[ast.AST, ...] = field(compare=False)


@dataclass
class _Scope:
    is_function: bool
    items: list[_Item] = field(default_factory=list)


def _header(node: ast.AST) -> list[ast.AST]:
    """Everything in a statement but the statements in its blocks."""
    values = (value for name, value in ast.iter_fields(node) if name not in _BLOCKS)
    flat = (each for value in values for each in (value if isinstance(value, list) else [value]))
    return [each for each in flat if isinstance(each, ast.AST)]


def _gather(
    scopes: dict[str, _Scope], scope: str, node: ast.AST, place: str, around: tuple[ast.AST, ...]
) -> None:
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
        return  # A docstring.
    if (
        isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef)
        and not scopes[scope].is_function
    ):
        scope, place = f"{scope}.{node.name}".removeprefix("."), ""
        scopes.setdefault(scope, _Scope(not isinstance(node, ast.ClassDef)))
    plain = [
        value for name, value in ast.iter_fields(node) if isinstance(value, str | int) or name == "names"
    ]
    named = [each for each in plain if not (isinstance(each, list) and isinstance(each[0], ast.AST))]
    code = f"{place} {type(node).__name__} {named} {[ast.dump(each) for each in _header(node)]}"
    scopes[scope].items.append(_Item(code, node, around))
    for block in _BLOCKS:
        for child in getattr(node, block, ()):
            _gather(scopes, scope, child, f"{place}/{block}", (*around, node))


def _scopes(source: bytes) -> dict[str, _Scope]:
    """The statements of the module, of each class and of each function, by qualified name."""
    scopes = {"": _Scope(False)}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for node in ast.parse(source).body:
            _gather(scopes, "", node, "", ())
    return scopes


def _constants(items: Iterable[_Item]) -> dict[str | int, None]:
    nodes = (node for item in items for part in _header(item.node) for node in ast.walk(part))
    values = (node.value for node in nodes if isinstance(node, ast.Constant))
    return dict.fromkeys(
        v for v in values if type(v) is int or (isinstance(v, str) and 0 < len(v) <= _LONGEST_WORD)
    )


def _lines(node: ast.AST) -> tuple[int, int]:
    first = getattr(node, "lineno", None) or _header(node)[0].lineno  # type: ignore[attr-defined]
    if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) or not any(hasattr(node, b) for b in _BLOCKS):
        # A signature matters whenever its function runs.
        return first, getattr(node, "end_lineno", first)
    return first, max((getattr(each, "end_lineno", first) for each in _header(node)), default=first)


def _only_declares(node: ast.AST) -> bool:
    """Such a statement never runs, so its function stands for it."""
    return isinstance(node, ast.Global | ast.Nonlocal) or (isinstance(node, ast.AnnAssign) and not node.value)


def _assigned(item: _Item, scope: str) -> str:
    stored = (node for part in _header(item.node) for node in ast.walk(part) if isinstance(node, ast.Name))
    return scope.partition(".")[0] or next(
        (node.id for node in stored if isinstance(node.ctx, ast.Store)), ""
    )


def _differences(
    old: list[_Item], new: list[_Item]
) -> Iterator[tuple[list[_Item], list[_Item], list[_Item]]]:
    """What was removed, what was written, and what stands for the edit in the new version."""
    for tag, old_start, old_end, start, end in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        if tag != "equal":
            yield old[old_start:old_end], new[start:end], new[start:end] or new[max(start - 1, 0) : start]


def _of_file(file: str, before: bytes, after: bytes) -> Change:
    if not file.endswith(".py") or not after:
        return Change(at_import=((file, ""),), context=file)
    try:
        old, new = _scopes(before), _scopes(after)
    except (SyntaxError, ValueError, RecursionError):
        return Change(at_import=((file, ""),), context=file)
    statements, at_import, words, context = [], [], list[str | int](), [file]
    text = after.decode(errors="replace").split("\n")
    for name in dict.fromkeys((*new, *old)):
        was, now = (scopes.get(name, _Scope(False)) for scopes in (old, new))
        for removed, written, marks in _differences(was.items, now.items):
            gone, come = _constants(removed), _constants(written)
            words += [*(word for word in come | gone if (word in come) != (word in gone)), *come]
            context += [
                name,
                *(ast.unparse(part) for m in marks for node in (*m.around, m.node) for part in _header(node)),
            ]
            if not now.is_function:
                at_import += [(file, _assigned(item, name)) for item in (*removed, *written)]
                continue
            for item in marks:
                first, last = _lines(now.items[0].node if _only_declares(item.node) else item.node)
                statements.append(Statement(file, name, first, last, text[first - 1].strip()))
    return Change(tuple(statements), tuple(at_import), tuple(words), " ".join(context))


def differing_files(base: Source, head: Source) -> list[str]:
    old, new = base.files(), head.files()
    both = old.keys() & new.keys()
    changed = (name for name in both if old[name].read_bytes() != new[name].read_bytes())
    return sorted({*changed, *(old.keys() ^ new.keys())})


def _content(path: Path) -> bytes:
    return path.read_bytes() if path.is_file() else b""


def change_in(files: Iterable[str], base: Source, head: Source) -> Change:
    changes = [_of_file(file, _content(base.root / file), _content(head.root / file)) for file in files]
    changes = list(filter(None, changes))
    return Change(
        statements=tuple(dict.fromkeys(each for change in changes for each in change.statements)),
        at_import=tuple(dict.fromkeys(each for change in changes for each in change.at_import)),
        words=tuple(dict.fromkeys(each for change in changes for each in change.words))[:_MOST_WORDS],
        context=" ".join(change.context for change in changes).lower(),
    )
