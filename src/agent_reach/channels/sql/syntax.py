"""A statement's brackets and clauses. Each part keeps its place, so that it can be edited and the rest left as written.

It is no parser, so it refuses no statement that a database would take.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from agent_reach.channels.sql import lexer
from agent_reach.channels.sql.lexer import SqlToken

QUERIES = {"select", "with", "values", "insert", "update", "delete", "merge"}
#: Clauses that choose rows. `when` is MERGE's.
FILTERS = {"where", "having", "on", "when"}
_CLOSERS = {"(": ")", "[": "]", "case": "end"}
_VERBS = {"insert", "replace", "update", "delete", "merge"}
_RESERVED = {"select", "join", "using", "where", "having", "limit", "returning", "when", "then"}
_OPERATORS = {"is", "isnull", "notnull", "not", "and", "or", "in", "between", "like", "ilike", "similar"}
_COMBINERS = {"union", "intersect", "except"}


@dataclass(frozen=True, slots=True)
class SqlNode:
    """A token, or a pair of brackets or a CASE with all that is inside."""

    token: SqlToken
    #: What to compare with a keyword or a sign. A word after a dot is never a keyword.
    key: str
    #: The places of its first and last tokens in the statement.
    first: int
    last: int
    inside: tuple["SqlNode", ...] = ()

    @property
    def name(self) -> str:
        """A word or a quoted name, in lower case. Empty for anything else."""
        return lexer.fold(lexer.name_of(self.token)) if self.token.kind in ("word", "quoted") else ""

    @property
    def argument(self) -> str:
        """A parameter's name. Empty for anything else."""
        return self.token.text[1:] if self.token.kind == "parameter" else ""

    @property
    def is_query(self) -> bool:
        if self.key != "(" or not self.inside:
            return False
        return self.inside[0].key in QUERIES or (len(self.inside) == 1 and self.inside[0].is_query)


Nodes = Sequence[SqlNode]


@dataclass(frozen=True, slots=True)
class Clause:
    """A clause of a statement, such as WHERE, with the nodes after its keyword."""

    #: Its keyword, or `conflict` or `duplicate` for an upsert's. Empty for the start of a statement such as CALL.
    key: str
    nodes: list[SqlNode]


@dataclass(frozen=True, slots=True)
class ColumnReference:
    """A column, as `name` or `table.name`. MySQL's `VALUES(name)` counts as `excluded.name`."""

    table: str
    name: str
    nodes: Nodes


def nested(tokens: Sequence[SqlToken]) -> list[SqlNode]:
    levels: list[list[SqlNode]] = [[]]
    opened: list[SqlNode] = []
    previous = ""
    for index, token in enumerate(tokens):
        if token.kind in ("space", "comment"):
            continue
        key = "" if previous == "." and token.kind == "word" else token.key
        previous = key
        node = SqlNode(token, key, index, index)
        if key in _CLOSERS:
            opened.append(node)
            levels.append([])
        elif opened and key == _CLOSERS[opened[-1].key]:
            start = opened.pop()
            inside = tuple(levels.pop())
            levels[-1].append(SqlNode(start.token, start.key, start.first, index, inside))
        else:
            levels[-1].append(node)
    for start, rest in zip(opened, levels[1:], strict=True):  # never closed, which is for the database to say
        levels[0] += [start, *rest]
    return levels[0]


def keys(nodes: Nodes) -> list[str]:
    return [each.key for each in nodes]


def walk(nodes: Nodes) -> Iterator[SqlNode]:
    for node in nodes:
        yield node
        yield from walk(node.inside)


def split(nodes: Nodes, separators: Collection[str] = (",",)) -> list[Nodes]:
    parts: list[list[SqlNode]] = [[]]
    for node in nodes:
        if node.key in separators:
            parts.append([])
        else:
            parts[-1].append(node)
    return [part for part in parts if part]


def clauses(nodes: Nodes) -> list[Clause]:
    found = [Clause("", [])]
    for index, node in enumerate(nodes):
        before = nodes[index - 1].key if index else ""
        after = nodes[index + 1].key if index + 1 < len(nodes) else ""
        if key := _clause_begun(found[-1].key, before, node.key, after):
            found.append(Clause(key, []))
        else:
            found[-1].nodes.append(node)
    return [each for each in found if each.key or each.nodes]


def _clause_begun(current: str, before: str, key: str, after: str) -> str | None:
    """Many keywords are also the names of functions or columns, so they count only where a clause can begin."""
    if key == "on" and before != "distinct":
        return after if after in ("conflict", "duplicate") else key
    if key in _COMBINERS:
        return "union"
    begins = (
        key in _RESERVED
        or (key in _VERBS and current in ("", "with", "then"))
        or (key == "with" and current in ("", "insert", "replace"))
        or (key == "from" and before != "distinct")
        or (key in ("group", "order") and after == "by")
        or (key == "set" and current not in ("", "set", "select", "duplicate"))
        or (key == "as" and current in ("values", "set"))  # MySQL's name for the new row
    )
    if key in ("values", "value") and before != "into" and (key == "values" or after == "("):
        return "values" if current in ("", "with", "insert", "replace", "union") else None
    return key if begins else None


def operands(nodes: Nodes) -> Iterator[ColumnReference | tuple[str, SqlNode]]:
    """Each column, and each other node with the name of the function whose brackets it is, if any."""
    index = 0
    while index < len(nodes):
        end = index + 1
        if not nodes[index].name or nodes[index].key == "case":
            yield "", nodes[index]
            index = end
            continue
        while end + 1 < len(nodes) and nodes[end].key == "." and nodes[end + 1].name:
            end += 2
        name = nodes[end - 1].name
        if end == len(nodes) or nodes[end].key not in ("(", "["):
            yield ColumnReference(nodes[end - 3].name if end - index > 1 else "", name, nodes[index:end])
        elif name in ("values", "value") and len(nodes[end].inside) == 1 and nodes[end].inside[0].name:
            end += 1
            yield ColumnReference("excluded", nodes[end - 1].inside[0].name, nodes[index:end])
        elif nodes[end].key == "(" or name == "array":
            end += 1
            yield name, nodes[end - 1]
        else:
            yield ColumnReference(nodes[end - 3].name if end - index > 1 else "", name, nodes[index:end])
        index = end


def references(nodes: Nodes) -> Iterator[ColumnReference]:
    for each in operands(nodes):
        if isinstance(each, ColumnReference):
            yield each
        else:
            yield from references(each[1].inside)


def bare(nodes: Nodes) -> Nodes:
    """An expression without the brackets and casts around it."""
    if "::" in keys(nodes):
        at = keys(nodes).index("::")
        is_type = all(each.key in ("::", "(", "[", ".") or each.name for each in nodes[at:])
        if is_type and _OPERATORS.isdisjoint(keys(nodes[at:])):
            return bare(nodes[:at])
    if keys(nodes) == ["("] and not nodes[0].is_query:
        return bare(nodes[0].inside)
    if keys(nodes) == ["cast", "("] and nodes[1].inside:
        return bare(split(nodes[1].inside, ["as"])[0])
    return nodes


def lone_argument(nodes: Nodes) -> str:
    """The name of the parameter that is the whole of an expression, but for brackets and casts."""
    nodes = bare(nodes)
    return nodes[0].argument if len(nodes) == 1 else ""
