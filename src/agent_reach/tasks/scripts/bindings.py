"""Follows a script's names back to the literals that they may stand for, without running it."""

import ast
from collections.abc import Iterator
from typing import Any

from agent_reach.tasks.scripts.syntax import called_name

_MAX_STEPS = 20_000
_MAX_DEPTH = 12
#: The keys and indexes that lead into a value. None stands for any.
Path = tuple[Any, ...]


class Bindings:
    """What is given to each name anywhere in a script: by an assignment, by a loop, or as a function's argument."""

    def __init__(self, nodes: list[ast.AST]) -> None:
        self._steps_left = _MAX_STEPS
        self._given: dict[str, list[tuple[ast.expr, Path]]] = {}
        functions = {node.name: node for node in nodes if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)}
        for node in nodes:
            if isinstance(node, ast.Assign):
                for target in node.targets:
                    self._bind(target, node.value, ())
            elif isinstance(node, ast.AnnAssign | ast.NamedExpr) and node.value:
                self._bind(node.target, node.value, ())
            elif isinstance(node, ast.For | ast.comprehension):
                self._bind(node.target, node.iter, (None,))
            elif isinstance(node, ast.arguments):
                for name, value in defaults_of(node).items():
                    self._bind(ast.Name(name), value, ())
            elif isinstance(node, ast.Call) and (function := functions.get(called_name(node) or "")):
                for name, value in arguments_of(node, [each.arg for each in function.args.args]).items():
                    self._bind(ast.Name(name), value, ())

    def literals(self, node: ast.expr | None, depth: int = 0) -> Iterator[tuple[ast.Constant, Any]]:
        """Each literal that the expression may hold, and its value alone within the dicts and lists around it."""
        for each in self._resolved(node, depth):
            if isinstance(each, ast.Constant) and isinstance(each.value, str | int):
                yield each, each.value
            elif isinstance(each, ast.List | ast.Tuple):
                for item in each.elts:
                    yield from ((literal, [value]) for literal, value in self.literals(item, depth + 1))
            elif isinstance(each, ast.Dict):
                for key, item in zip(each.keys, each.values, strict=True):
                    for literal, value in self.literals(item, depth + 1):
                        yield literal, {str(key.value): value} if isinstance(key, ast.Constant) else value

    def _bind(self, target: ast.expr, value: ast.expr, path: Path) -> None:
        if isinstance(target, ast.Name):
            self._given.setdefault(target.id, []).append((value, path))
        elif isinstance(target, ast.Tuple | ast.List):
            for index, part in enumerate(target.elts):
                self._bind(part, value, (*path, index))

    def _resolved(self, node: ast.expr | None, depth: int) -> list[ast.expr]:
        self._steps_left -= 1
        if node is None or depth > _MAX_DEPTH or self._steps_left < 0:
            return []
        if isinstance(node, ast.Name):
            given = (pair for pair in self._given.get(node.id, []) if self._steps_left > 0)
            return [each for value, path in given for each in self._at(value, path, depth)]
        if isinstance(node, ast.Subscript):
            return self._at(node.value, (node.slice.value if isinstance(node.slice, ast.Constant) else None,), depth)
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
            return [_after_method(each, node.func.attr) for each in self._resolved(node.func.value, depth + 1)]
        if isinstance(node, ast.Call) and called_name(node) == "dict":
            keys: list[ast.expr | None] = [ast.Constant(each.arg) if each.arg else None for each in node.keywords]
            return [ast.Dict(keys, [each.value for each in node.keywords])]
        if isinstance(node, ast.IfExp | ast.BoolOp | ast.BinOp | ast.JoinedStr):
            return [each for piece in pieces_of(node) for each in self._resolved(piece, depth + 1)]
        return [node]

    def _at(self, node: ast.expr, path: Path, depth: int) -> list[ast.expr]:
        found = self._resolved(node, depth + 1)
        for place in path:
            items = (item for each in found if self._steps_left > 0 for item in _items(each, place))
            found = [each for item in items for each in self._resolved(item, depth + 1)]
        return found


def arguments_of(call: ast.Call, parameters: list[str]) -> dict[str, ast.expr]:
    by_position = dict(zip(parameters, call.args, strict=False))
    return by_position | {each.arg: each.value for each in call.keywords if each.arg}


def defaults_of(parameters: ast.arguments) -> dict[str, ast.expr]:
    pairs = [
        *zip(reversed(parameters.args), reversed(parameters.defaults), strict=False),
        *zip(parameters.kwonlyargs, parameters.kw_defaults, strict=True),
    ]
    return {parameter.arg: default for parameter, default in pairs if default}


def pieces_of(node: ast.expr) -> list[ast.expr]:
    """What a choice or a sum is made of, or else the expression itself."""
    pieces = []
    left = [node]
    while left:
        match left.pop():
            case ast.IfExp(body=one, orelse=other) | ast.BinOp(left=one, right=other):
                left += [one, other]
            case ast.BoolOp(values=values) | ast.JoinedStr(values=[ast.Constant()] as values):
                left += values
            case ast.JoinedStr():
                pass
            case piece:
                pieces.append(piece)
    return pieces


def _after_method(node: ast.expr, method: str) -> ast.expr:
    if isinstance(node, ast.Dict) and method == "items":
        return ast.List([ast.Tuple([key or value, value]) for key, value in zip(node.keys, node.values, strict=True)])
    return node if method in ("values", "copy", "strip") else ast.Constant(None)


def _items(node: ast.expr, place: Any) -> list[ast.expr]:
    if isinstance(node, ast.Dict):
        pairs = zip(node.keys, node.values, strict=True)
        return [item for key, item in pairs if place is None or getattr(key, "value", None) == place]
    items = node.elts if isinstance(node, ast.List | ast.Tuple | ast.Set) else []
    return [item for index, item in enumerate(items) if place in (None, index)]
