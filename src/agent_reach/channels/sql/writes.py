"""Which expression a statement puts into which column."""

from dataclasses import dataclass
from itertools import dropwhile, takewhile

from agent_reach.channels.sql import lexer
from agent_reach.channels.sql.connection import Table
from agent_reach.channels.sql.lexer import Dialect
from agent_reach.channels.sql.syntax import Clause, Nodes, SqlNode, keys, split
from agent_reach.channels.sql.tables import cased

_BEFORE_TABLE = {"or", "replace", "ignore", "abort", "fail", "rollback", "into", "only"}
_BEFORE_TABLE |= {"low_priority", "high_priority", "delayed"}


@dataclass(frozen=True, slots=True)
class WriteTarget:
    """The table that a statement names first."""

    table: Table
    #: Its alias, or else its name.
    known_as: SqlNode


@dataclass(frozen=True, slots=True)
class Assignment:
    """One `column = value` of a SET."""

    column: Nodes
    value: Nodes
    #: All of `column = value`. None for a member of `(a, b) = (…)`.
    whole: Nodes | None


@dataclass(frozen=True, slots=True)
class Insert:
    """The parts of an INSERT or a REPLACE."""

    #: From the keyword up to the values.
    head: Nodes
    #: Empty if the statement lists none.
    columns: list[Nodes]
    rows: list[list[Nodes]]
    #: Whether the rows are the lists of SELECTs, where DEFAULT cannot stand.
    selects: bool
    #: Whether it takes the place of a row that has the same key.
    replaces: bool
    #: The clauses after the head.
    rest: list[Clause]

    @property
    def upsert(self) -> list[Clause]:
        return list(dropwhile(lambda each: each.key not in ("conflict", "duplicate"), self.rest))

    @property
    def row_alias(self) -> Nodes:
        """MySQL's `AS new`, which may go on to rename the columns."""
        return next((each.nodes for each in self.rest if each.key == "as"), ())


def target_of(found: list[Clause], dialect: Dialect) -> WriteTarget | None:
    head = next((each.nodes for each in found if each.key in ("insert", "replace", "update", "merge")), [])
    nodes = list(dropwhile(lambda node: node.key in _BEFORE_TABLE, head))
    table = table_at(nodes, dialect)
    if not table:
        return None
    rest = [each for each in nodes[2 * len(table) - 1 :] if each.key not in ("as", "*")]
    is_alias = rest and rest[0].name and rest[0].key not in ("overriding", "partition", "default", "indexed", "not")
    return WriteTarget(table, rest[0] if is_alias else nodes[2 * len(table) - 2])


def table_at(nodes: Nodes, dialect: Dialect) -> Table:
    """The name, with any schema, that these begin with."""
    if not nodes or not nodes[0].name:
        return ()
    name = cased(lexer.name_of(nodes[0].token), nodes[0].token.kind == "quoted", dialect)
    return (name, *table_at(nodes[2:], dialect)) if keys(nodes[1:2]) == ["."] else (name,)


def inserts(found: list[Clause]) -> list[Insert]:
    """A MERGE may have several."""
    starts = [index for index, each in enumerate(found) if each.key in ("insert", "replace")]
    return [_insert(found[at], list(takewhile(lambda each: each.key != "when", found[at + 1 :]))) for at in starts]


def updates(found: list[Clause]) -> list[list[Assignment]]:
    """The assignments of each clause that changes a row that is already there."""
    lists = []
    is_update = False
    for clause in found:
        if clause.key in ("insert", "replace", "update", "conflict"):
            is_update = clause.key in ("update", "conflict")
        elif clause.key == "set" and is_update:
            lists.append(_assignments(clause.nodes))
        elif clause.key == "duplicate":
            lists.append(_assignments(clause.nodes[len(["duplicate", "key", "update"]) :]))
    return lists


def rows_of(clause: Clause) -> list[list[Nodes]]:
    """The rows of a VALUES, or the one list of a SELECT or a RETURNING."""
    if clause.key == "values":
        return [split(each.inside) for each in clause.nodes if each.key == "("]
    nodes = clause.nodes
    if keys(nodes[:2]) == ["distinct", "on"]:
        return [split(nodes[3:])]
    return [split(nodes[1:] if keys(nodes[:1]) in (["distinct"], ["all"]) else nodes)]


def _insert(head: Clause, rest: list[Clause]) -> Insert:
    replaces = head.key == "replace" or keys(head.nodes[:2]) == ["or", "replace"]
    source = list(takewhile(lambda each: each.key not in ("conflict", "duplicate"), rest))
    if source and source[0].key == "set":  # MySQL's INSERT … SET
        pairs = [each for each in _assignments(source[0].nodes) if each.column]
        return Insert(head.nodes, [p.column for p in pairs], [[p.value for p in pairs]], False, replaces, rest)
    columns: list[Nodes] = []
    for before, node in zip([None, *head.nodes], head.nodes, strict=False):
        if node.key == "(" and not node.is_query and not (before and before.key == "partition"):
            columns = split(node.inside)
    rows = [row for each in source if each.key in ("values", "select") for row in rows_of(each)]
    return Insert(head.nodes, columns, rows, any(each.key == "select" for each in source), replaces, rest)


def _assignments(nodes: Nodes) -> list[Assignment]:
    found = []
    for whole in split(nodes):
        at = keys(whole).index("=") if "=" in keys(whole) else 0
        column = [each for each in whole[:at] if each.key != ":"]  # MySQL also has `:=`
        value = whole[at + 1 :] if at else whole
        if keys(column) == ["("] and keys(value) in (["("], ["row", "("]) and not value[-1].is_query:
            members = zip(split(column[0].inside), split(value[-1].inside), strict=False)
            found += [Assignment(name, member, None) for name, member in members]
        else:
            found.append(Assignment(column, value, whole))
    return found
