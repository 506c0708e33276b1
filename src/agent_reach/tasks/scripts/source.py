"""What a script's text shows before it runs: the secrets written in it, and calls that it forgets to await."""

import ast
import re
import textwrap
import warnings
from collections.abc import Iterator
from typing import Any

from agent_reach.arguments.secret_fields import texts_of
from agent_reach.core.secret_names import is_secret
from agent_reach.credentials.secret_settings import url_passwords
from agent_reach.pipeline.config_snapshot import ConfigSnapshot
from agent_reach.pipeline.secret_arguments import concealed

_FENCED = re.compile(r"\s*```\w*[ \t\r]*\n(.*)```\s*", re.S)
#: As in `password = "…"` and `"password": "…"`.
_NAMED_TEXT = re.compile(r"""(?<![\w\-])([\w\-]{1,80}+)["']?\s*+[:=]\s*+(["'])((?:(?!\2)[^\\\n]|\\.)++)\2""")
#: How many expressions are looked at to find what a script's arguments may hold.
_MAX_STEPS = 10_000
_MAX_DEPTH = 12
_FILE = "reach-script"
warnings.filterwarnings("ignore", module=_FILE)


def tidied(code: str) -> str:
    """Without the Markdown fence or the indent that a model may give it."""
    code = fenced[1] if (fenced := _FENCED.fullmatch(code)) else code
    return textwrap.dedent(code) if code.lstrip("\r\n").startswith((" ", "\t")) else code


def line_of_forgotten_await(code: str) -> int | None:
    statements = (node for node in _nodes(code) if isinstance(node, ast.Expr))
    return min((node.lineno for node in statements if _is_call(node.value)), default=None)


def secrets_in(code: str, snapshot: ConfigSnapshot) -> list[str]:
    """The literals that are named like a secret, or that the script may give to a tool as a secret argument."""
    context = " ".join(re.findall(r"\w+", code)[:300])  # which tells a paging `token` from a secret one
    found = [value for name, _, value in _NAMED_TEXT.findall(code) if is_secret(name, value, context)]
    nodes = _nodes(code)
    literals = _Literals(nodes)
    for node in nodes:
        if isinstance(node, ast.Constant) and isinstance(node.value, str) and "://" in node.value:
            found += url_passwords(node.value)
        if isinstance(node, ast.Call) and _is_call(node):
            given = dict(zip(("tool", "args"), node.args, strict=False))
            given |= {each.arg or "": each.value for each in node.keywords}
            compiled = snapshot.registry.index.find(str(next(literals.of(given.get("tool")), "")))
            for args in literals.of(given.get("args")):
                found += texts_of(concealed(args, compiled, snapshot)[1]) if isinstance(args, dict) else ()
    return list(dict.fromkeys(found))


class _Literals:
    """Follows names back, through assignments and loops, to the literals that they may stand for."""

    def __init__(self, nodes: list[ast.AST]) -> None:
        self._steps_left = _MAX_STEPS
        #: For each name, an expression, and the places within its value that lead to the name's. None is any place.
        self._bindings: dict[str, list[tuple[ast.expr, tuple[Any, ...]]]] = {}
        for node in nodes:
            if isinstance(node, ast.Assign):
                for target in node.targets:
                    self._bind(target, node.value, ())
            elif isinstance(node, ast.For | ast.comprehension):
                self._bind(node.target, node.iter, (None,))

    def of(self, node: ast.expr | None, depth: int = 0) -> Iterator[Any]:
        """Each single value that the expression may hold, inside the dicts and lists that it would stand in."""
        for each in self._resolved(node, depth):
            if isinstance(each, ast.Constant) and isinstance(each.value, str | int):
                yield each.value
            elif isinstance(each, ast.List | ast.Tuple):
                yield from ([value] for item in each.elts for value in self.of(item, depth + 1))
            elif isinstance(each, ast.Dict):
                for key, item in zip(each.keys, each.values, strict=True):
                    values = self.of(item, depth + 1)
                    yield from ({str(key.value): v} for v in values) if isinstance(key, ast.Constant) else values

    def _bind(self, target: ast.expr, value: ast.expr, places: tuple[int | None, ...]) -> None:
        if isinstance(target, ast.Name):
            self._bindings.setdefault(target.id, []).append((value, places))
        elif isinstance(target, ast.Tuple | ast.List):
            for place, part in enumerate(target.elts):
                self._bind(part, value, (*places, place))

    def _resolved(self, node: ast.expr | None, depth: int) -> list[ast.expr]:
        self._steps_left -= 1
        if node is None or depth > _MAX_DEPTH or self._steps_left < 0:
            return []
        if isinstance(node, ast.Name):
            bindings = self._bindings.get(node.id, [])
            return [
                each for value, places in bindings if self._steps_left > 0 for each in self._at(value, places, depth)
            ]
        if isinstance(node, ast.Subscript):
            return self._at(node.value, (node.slice.value if isinstance(node.slice, ast.Constant) else None,), depth)
        return [node]

    def _at(self, node: ast.expr, places: tuple[Any, ...], depth: int) -> list[ast.expr]:
        found = self._resolved(node, depth + 1)
        for place in places:
            items = (item for each in found if self._steps_left > 0 for item in _items(each, place))
            found = [each for item in items for each in self._resolved(item, depth + 1)]
        return found


def _items(node: ast.expr, place: Any) -> list[ast.expr]:
    if isinstance(node, ast.Dict):
        pairs = zip(node.keys, node.values, strict=True)
        return [item for key, item in pairs if place is None or getattr(key, "value", None) == place]
    items = node.elts if isinstance(node, ast.List | ast.Tuple | ast.Set) else []
    return [item for at, item in enumerate(items) if place in (None, at)]


def _is_call(node: ast.AST) -> bool:
    return isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.func.id == "call"


def _nodes(code: str) -> list[ast.AST]:
    """There are none if this Python cannot parse it. Monty then says what is wrong, if anything is."""
    try:
        return list(ast.walk(ast.parse(tidied(code), _FILE)))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return []
