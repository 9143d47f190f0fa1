"""Small edits to Python source: mistakes, and changes that mean nothing."""

import ast
import copy
from collections.abc import Iterator
from random import Random
from typing import NamedTuple

_OTHER_OPERATOR: dict[type[ast.AST], type[ast.AST]] = {
    ast.Lt: ast.LtE,
    ast.LtE: ast.Lt,
    ast.Gt: ast.GtE,
    ast.GtE: ast.Gt,
    ast.Eq: ast.NotEq,
    ast.NotEq: ast.Eq,
    ast.In: ast.NotIn,
    ast.NotIn: ast.In,
    ast.Is: ast.IsNot,
    ast.IsNot: ast.Is,
    ast.And: ast.Or,
    ast.Or: ast.And,
    ast.Add: ast.Sub,
    ast.Sub: ast.Add,
}
_OTHER_NAME = {
    "strip": "lstrip",
    "lstrip": "strip",
    "rstrip": "strip",
    "find": "rfind",
    "rfind": "find",
    "startswith": "endswith",
    "endswith": "startswith",
    "split": "rsplit",
    "partition": "rpartition",
    "min": "max",
    "max": "min",
    "any": "all",
    "all": "any",
    "search": "match",
}


class Edit(NamedTuple):
    file: str
    line: int
    start: int
    end: int
    """Byte offsets."""
    old: str
    new: str

    def __str__(self) -> str:
        old, new = (" ".join(text.split())[:70] for text in (self.old, self.new))
        return f"{self.file}:{self.line}  {old}  ->  {new}"


def applied(source: bytes, edits: list[Edit]) -> bytes:
    for edit in sorted(edits, key=lambda edit: -edit.start):
        source = source[: edit.start] + edit.new.encode() + source[edit.end :]
    return source


class Module:
    def __init__(self, file: str, source: bytes) -> None:
        self.file, self.source, self.tree = file, source, ast.parse(source)
        self._starts = [0]
        for line in source.splitlines(keepends=True):
            self._starts.append(self._starts[-1] + len(line))

    def functions(self, scope: ast.AST | None = None, prefix: str = "") -> Iterator[tuple[str, ast.AST]]:
        for node in getattr(scope or self.tree, "body", ()):
            if isinstance(node, ast.ClassDef):
                yield from self.functions(node, f"{prefix}{node.name}.")
            elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
                yield prefix + node.name, node

    def edit(self, node: ast.expr | ast.stmt, new: str) -> Edit:
        start = self._starts[node.lineno - 1] + node.col_offset
        end = self._starts[(node.end_lineno or 0) - 1] + (node.end_col_offset or 0)
        return Edit(self.file, node.lineno, start, end, self.source[start:end].decode(), new)

    def mistakes(self, line: int) -> list[Edit]:
        """Every mistake that can be made on a line of a function, outside annotations and log messages."""
        nodes = (node for _, function in self.functions() for part in function.body for node in _walk(part))
        return [
            self.edit(node, new)
            for node in nodes
            if getattr(node, "lineno", 0) == line
            for new in _mistakes(node)
        ]


def _walk(node: ast.AST) -> Iterator[ast.AST]:
    is_log = isinstance(node, ast.Expr) and ast.unparse(node).startswith(("logger.", "'", '"'))
    if not (is_log or isinstance(node, ast.JoinedStr | ast.arguments | ast.Assert | ast.Raise)):
        yield node
        for name, value in ast.iter_fields(node):
            for child in value if isinstance(value, list) else [value]:
                if isinstance(child, ast.AST) and name not in ("annotation", "returns"):
                    yield from _walk(child)


def _changed(node: ast.AST, **fields: object) -> str:
    other = copy.copy(node)
    vars(other).update(fields)
    return f"({ast.unparse(other)})" if isinstance(node, ast.expr) else ast.unparse(other)


def _mistakes(node: ast.AST) -> Iterator[str]:
    match node:
        case ast.Compare(ops=[operator]) if type(operator) in _OTHER_OPERATOR:
            yield _changed(node, ops=[_OTHER_OPERATOR[type(operator)]()])
        case ast.BoolOp(op=operator, values=values):
            yield _changed(node, op=_OTHER_OPERATOR[type(operator)]())
            yield from (f"({ast.unparse(value)})" for value in (values[0], values[-1]))
        case ast.BinOp(op=operator, left=left) if type(operator) in _OTHER_OPERATOR:
            yield f"({ast.unparse(left)})"
        case ast.UnaryOp(op=ast.Not(), operand=operand):
            yield f"({ast.unparse(operand)})"
        case ast.Constant(value=bool(value)):
            yield repr(not value)
        case ast.Constant(value=int(value)):
            yield from (f"({value + 1})", f"({value - 1})")
        case ast.Constant(value=str(value)):
            yield repr(value[:-1] if value else "x")
        case ast.Call(func=ast.Attribute(attr=name, value=owner)) if name in _OTHER_NAME:
            yield _changed(node, func=ast.Attribute(owner, _OTHER_NAME[name]))
        case ast.Call(func=ast.Name(id=name)) if name in _OTHER_NAME:
            yield _changed(node, func=ast.Name(_OTHER_NAME[name]))
        case ast.Break():
            yield "continue"
        case (
            ast.Continue()
            | ast.AugAssign()
            | ast.Expr(ast.Call())
            | ast.Assign([ast.Attribute() | ast.Subscript()])
        ):
            yield "pass"


def renaming(rng: Random, module: Module, function: ast.AST) -> list[Edit]:
    """Gives one local variable another name. Empty if the function has none that is safe to rename."""
    nodes = list(ast.walk(function))
    names = [node for node in nodes if isinstance(node, ast.Name)]
    taken = {node.arg for node in nodes if isinstance(node, ast.arg)}
    # A name in an f-string has no position of its own before Python 3.12.
    taken |= {
        n.id
        for node in nodes
        if isinstance(node, ast.JoinedStr)
        for n in ast.walk(node)
        if isinstance(n, ast.Name)
    }
    taken |= {name for node in nodes if isinstance(node, ast.Global | ast.Nonlocal) for name in node.names}
    local = sorted({node.id for node in names if isinstance(node.ctx, ast.Store)} - taken)
    chosen = rng.choice(local) if local else None
    return [module.edit(node, f"{chosen}_renamed") for node in names if node.id == chosen]


def reordering(rng: Random, module: Module, function: ast.AST) -> list[Edit]:
    """Swaps the branches of an `if`, under the negated condition."""
    found = [node for node in ast.walk(function) if isinstance(node, ast.If) and node.orelse]
    found = [node for node in found if module.edit(node, "").old.startswith("if")]
    if not found:
        return []
    node = rng.choice(found)
    swapped = ast.unparse(ast.If(ast.UnaryOp(ast.Not(), node.test), node.orelse, node.body))
    return [module.edit(node, swapped.replace("\n", "\n" + " " * node.col_offset))]
