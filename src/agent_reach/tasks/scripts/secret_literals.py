"""Masks the secrets that are written in a script. Only literals go, so that a person still sees what it does."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate

from agent_reach.core.secret_names import MASK, is_secret
from agent_reach.credentials.secret_settings import url_passwords
from agent_reach.credentials.secrets import MIN_LENGTH
from agent_reach.pipeline.config_snapshot import ConfigSnapshot
from agent_reach.pipeline.secret_arguments import concealed
from agent_reach.tasks.scripts.bindings import Bindings, arguments_of, defaults_of, pieces_of
from agent_reach.tasks.scripts.syntax import called_name, nodes_of

#: As in `password = "…"` and `"password": "…"`, for comments and for code that could not be parsed.
_NAMED_TEXT = re.compile(r"""(?<![\w\-])([\w\-]{1,80}+)(["']?\s*+[:=]\s*+["'])([^"'(\n]++)""")


@dataclass(frozen=True, slots=True)
class MaskedCode:
    """A script's code as it may be shown and stored, and what was taken out of it."""

    code: str
    #: The values that it may give to a tool as secrets, and the others, which are only named like one.
    sent: list[str]
    named: list[str]


def masked_code(code: str, snapshot: ConfigSnapshot) -> MaskedCode:
    context = " ".join(re.findall(r"\w+", code)[:300])  # which tells a paging `token` from a secret one
    nodes = nodes_of(code)
    if not nodes:
        return _by_pattern(code, context, ".+")
    sent = set(_sent_as_secrets(nodes, snapshot))
    named = {literal for name, literal in _named(nodes) if is_secret(name, literal.value, context)}
    values = {each.value for each in sent}
    texts = [node for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)]
    copies = {each for each in texts if each.value in values and len(str(each.value)) >= MIN_LENGTH}
    addresses = {each for each in texts if "://" in str(each.value) and any(url_passwords(str(each.value)))}
    tools = {each for each in texts if snapshot.registry.index.find(str(each.value))}
    masked = _by_pattern(_without(code, (sent | named | copies | addresses) - tools), context, "#.*")
    passwords = [password for each in addresses for password in url_passwords(str(each.value))]
    return MaskedCode(
        masked.code, [*map(str, values), *passwords], [*(str(each.value) for each in named), *masked.named]
    )


def _sent_as_secrets(nodes: list[ast.AST], snapshot: ConfigSnapshot) -> Iterator[ast.Constant]:
    bindings = Bindings(nodes)
    for node in nodes:
        if not (isinstance(node, ast.Call) and called_name(node) == "call"):
            continue
        given = arguments_of(node, ["tool", "args"])
        _, name = next(bindings.literals(given.get("tool")), (None, ""))
        compiled = snapshot.registry.index.find(str(name))
        for literal, args in bindings.literals(given.get("args")):
            if isinstance(args, dict) and concealed(args, compiled, snapshot)[1]:
                yield literal


def _named(nodes: list[ast.AST]) -> Iterator[tuple[str, ast.Constant]]:
    """The literals that are given to a name: a variable's, a parameter's or a dict's key."""
    for node in nodes:
        for name, value in _names_and_values(node):
            if isinstance(name, str) and value:
                yield from ((name, each) for each in pieces_of(value) if isinstance(each, ast.Constant))


def _names_and_values(node: ast.AST) -> Iterator[tuple[object, ast.expr | None]]:
    if isinstance(node, ast.Dict):
        yield from zip(map(_name_of, node.keys), node.values, strict=True)
    elif isinstance(node, ast.keyword):
        yield node.arg, node.value
    elif isinstance(node, ast.arguments):
        yield from defaults_of(node).items()
    elif isinstance(node, ast.Assign | ast.AnnAssign):
        target = node.targets[0] if isinstance(node, ast.Assign) else node.target
        if isinstance(target, ast.Tuple) and isinstance(node.value, ast.Tuple):
            yield from zip(map(_name_of, target.elts), node.value.elts, strict=False)
        yield _name_of(target), node.value


def _name_of(node: ast.expr | None) -> object:
    match node:
        case ast.Name(id=name) | ast.Attribute(attr=name):
            return name
        case ast.Constant(value=key) | ast.Subscript(slice=ast.Constant(value=key)):
            return key
    return None


def _without(code: str, literals: set[ast.Constant]) -> str:
    """A node's columns count bytes. Before Python 3.12, the parts of an f-string all have the place of the whole."""
    text = code.encode()
    line_starts = [0, 0, *accumulate(len(line) + 1 for line in text.split(b"\n"))]
    spans = {
        (line_starts[each.lineno] + each.col_offset, line_starts[each.end_lineno or 0] + (each.end_col_offset or 0))
        for each in literals
    }
    pieces = []
    position = 0
    for start, end in sorted(spans):
        if start >= position:
            pieces += [text[position:start], b'"%s"' % MASK.encode(), b"\n" * text.count(b"\n", start, end)]
            position = end
    return b"".join([*pieces, text[position:]]).decode(errors="replace")


def _by_pattern(code: str, context: str, where: str) -> MaskedCode:
    """Within what the regular expression `where` finds."""
    named = []

    def replace(found: re.Match[str]) -> str:
        if found[3] == MASK or not is_secret(found[1], found[3], context):
            return found[0]
        named.append(found[3])
        return f"{found[1]}{found[2]}{MASK}"

    return MaskedCode(re.sub(where, lambda part: _NAMED_TEXT.sub(replace, part[0]), code), [], named)
