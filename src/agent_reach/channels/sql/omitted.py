"""Edits a write so that an argument that was left out sets no column to NULL, or refuses it.

A row that is already there keeps its value, and a new row takes the column's default.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NoReturn

from agent_reach.channels.sql import lexer
from agent_reach.channels.sql.connection import Table, TableLayout
from agent_reach.channels.sql.lexer import Dialect, SqlToken
from agent_reach.channels.sql.nulls import ArgumentFlow, NullAnalysis, joined, one_of
from agent_reach.channels.sql.syntax import Clause, Nodes, SqlNode, clauses, keys, references, walk
from agent_reach.channels.sql.writes import Assignment, Insert, WriteTarget, inserts, rows_of, target_of, updates
from agent_reach.core.messages import Translator
from agent_reach.core.reply import BadArgument

#: Clauses that name the tables and queries from which rows come.
_SOURCES = {"with", "from", "join", "using", "update", "delete", "merge"}
#: A query's columns. One whose name cannot be told has none.
Columns = list[tuple[str, ArgumentFlow]]


class OmissionRewriter:
    """Rewrites one call's write for the arguments that it left out.

    It raises BadArgument for a statement that it cannot analyse.
    """

    def __init__(
        self,
        tokens: Sequence[SqlToken],
        dialect: Dialect,
        given: Mapping[str, Any],
        layout: Callable[[Table], TableLayout],
        say: Translator,
    ) -> None:
        self._tokens = tokens
        self._dialect = dialect
        self._nulls = NullAnalysis(dialect, given)
        self._layout = layout
        self._say = say
        self._edits: dict[int, str] = {}

    def edits(self, statement: Nodes) -> dict[int, str]:
        """The text to send in place of each token that changes."""
        words = set(keys(list(walk(statement))))
        if "delete" in words and words.isdisjoint({"insert", "update", "merge"}):
            return {}
        columns = self._query(statement)
        if not any(each.key == "returning" for each in statement):
            # A SELECT writes by calling a function, which may store what it is given.
            self._refuse_any(joined(flow for _, flow in columns if flow.unsure))
        return self._edits

    def _query(self, nodes: Nodes) -> Columns:
        if keys(nodes) == ["("]:
            return self._query(nodes[0].inside)
        found = clauses(nodes)
        is_outer_join = any(keys(each.nodes[-1:]) in (["left"], ["right"], ["full"], ["outer"]) for each in found)
        for clause in found:
            if clause.key in _SOURCES:
                self._sources(clause)
            elif clause.key in ("insert", "replace"):
                self._refuse_any(self._nulls.flow([each for each in clause.nodes if each.is_query]))
            elif not clause.key or (clause.key == "on" and is_outer_join):
                self._refuse_any(self._nulls.flow(clause.nodes))
        target = target_of(found, self._dialect)
        if target is None:
            return self._columns(found, ("select", "values", "returning"))
        for insert in inserts(found):
            self._insert(insert, found, target)
        may_do_nothing = any(each.key in ("conflict", "duplicate", "merge") for each in found)
        for assignments in updates(found):
            self._update(assignments, target, may_do_nothing)
        return self._columns(found, ("returning",))

    def _sources(self, clause: Clause) -> None:
        """Notes the columns that subqueries make of arguments, since a later clause may store them."""
        for index, node in enumerate(clause.nodes):
            if not node.is_query:
                self._refuse_any(NullAnalysis(self._dialect, self._nulls.given).flow([node]))
                continue
            alias, names = _naming(clause, index)
            for position, (own_name, flow) in enumerate(self._query(node.inside)):
                name = names[position] if position < len(names) else own_name
                if not name:
                    self._refuse_any(flow)
                self._nulls.columns[alias, name] = flow
                if flow.omitted:
                    self._nulls.columns["", name] = flow.as_unsure()

    def _columns(self, found: list[Clause], kinds: tuple[str, ...]) -> Columns:
        rows = [row for each in found if each.key in kinds for row in rows_of(each)]
        if not rows:
            return []
        flows = [[self._nulls.selected(item, found) for item in row] for row in rows]
        if any(keys(item[-1:]) == ["*"] for row in rows for item in row[:-1]) or len(set(map(len, rows))) > 1:
            return [("", joined(flow for row in flows for flow in row))]
        is_values = next(each.key for each in found if each.key in kinds) == "values"
        names = ["" if is_values else item[-1].name for item in rows[0]]
        return [(name, one_of([row[at] for row in flows])) for at, name in enumerate(names)]

    def _update(self, assignments: list[Assignment], target: WriteTarget, may_do_nothing: bool) -> None:
        left_out: list[Assignment] = []
        omitted = ArgumentFlow()
        for each in assignments:
            column = each.column[-1].name if each.column else ""
            flow = replace(self._nulls, table=target.known_as.name, column=column).flow(each.value)
            if not flow.omitted:
                continue
            if not flow.is_left_out or keys(each.column) in ([], ["("]):
                self._refuse(flow)
            left_out.append(each)
            omitted = joined([omitted, flow])
        sets_nothing = bool(left_out) and len(left_out) == len(assignments)
        if sets_nothing and not may_do_nothing:
            self._refuse(omitted, "sql_sets_nothing")
        # A SET cannot be empty, and a tuple keeps its length.
        staying = [each for each in left_out if each.whole is None or (sets_nothing and each is left_out[0])]
        for each in staying:
            self._put(each.value, self._own_value(each.column, target, omitted))
        dropped = [each.whole for each in left_out if each.whole and each not in staying]
        self._drop(dropped)

    def _own_value(self, column: Nodes, target: WriteTarget, flow: ArgumentFlow) -> str:
        if len(column) == 1:
            return f"{target.known_as.token.text}.{column[0].token.text}"
        if self._dialect != "mysql":  # a part of an array or of a composite
            self._refuse(flow)
        return self._text(column)

    def _insert(self, insert: Insert, found: list[Clause], target: WriteTarget) -> None:
        flows = [[self._nulls.selected(item, found) for item in row] for row in insert.rows]
        gaps = [flow for row in flows for flow in row if flow.omitted]
        if gaps and (insert.replaces or (self._dialect == "sqlite" and self._layout(target.table).replaces)):
            self._refuse(joined(gaps), "sql_replaces")
        self._refuse_any(joined(flow for flow in gaps if not flow.is_left_out))
        needs_names = gaps and (insert.selects or insert.upsert or self._dialect == "sqlite")
        names = [lexer.name_of(each[-1].token) for each in insert.columns]
        if needs_names and not names:
            names = list(self._layout(target.table).defaults)
        if needs_names and any(len(row) != len(names) for row in flows):
            self._refuse(joined(gaps))
        by_column = {name: one_of([row[at] for row in flows if at < len(row)]) for at, name in enumerate(names)}
        if gaps and insert.selects:
            self._leave_out_of_select(insert, by_column)
        elif gaps:
            self._use_defaults(insert, flows, names, target)
        self._carry_into_upsert(insert, {lexer.fold(name): flow for name, flow in by_column.items()})

    def _use_defaults(
        self, insert: Insert, flows: list[list[ArgumentFlow]], names: list[str], target: WriteTarget
    ) -> None:
        for row, row_flows in zip(insert.rows, flows, strict=True):
            for at in (at for at, flow in enumerate(row_flows) if flow.omitted):
                if self._dialect == "sqlite":  # which has no DEFAULT among values
                    self._put(row[at], self._layout(target.table).defaults.get(lexer.fold(names[at]), "NULL"))
                else:
                    self._put(row[at], "DEFAULT")

    def _leave_out_of_select(self, insert: Insert, by_column: dict[str, ArgumentFlow]) -> None:
        gaps = [at for at, flow in enumerate(by_column.values()) if flow.omitted]
        whole = joined(by_column.values())
        sorts = [node for each in insert.rest if each.key in ("group", "order") for node in each.nodes]
        by_position = any(node.token.kind == "number" for node in sorts)
        if whole.unsure or by_position or len(gaps) == len(by_column):
            self._refuse(whole)
        for items in filter(None, [insert.columns, *insert.rows]):
            self._drop([items[at] for at in gaps])
        if not insert.columns:
            kept = [lexer.quoted(name, self._dialect) for name, flow in by_column.items() if not flow.omitted]
            self._put(insert.head[-1:], f"{self._text(insert.head[-1:])} ({', '.join(kept)})")

    def _carry_into_upsert(self, insert: Insert, by_column: dict[str, ArgumentFlow]) -> None:
        """`excluded.name` now holds the column's default, which `coalesce(excluded.name, name)` would store."""
        if len(insert.row_alias) > 1:
            self._refuse_any(joined(by_column.values()))
        aliases = ["excluded", *(each.name for each in insert.row_alias[:1])]
        carried = {(alias, name): flow for alias in aliases for name, flow in by_column.items()}
        self._nulls.columns.update(carried)
        for reference in (each for clause in insert.upsert for each in references(clause.nodes)):
            flow = carried.get((reference.table, reference.name), ArgumentFlow())
            if flow.unsure:
                self._refuse(flow)
            if flow.omitted:
                self._put(reference.nodes, f"CASE WHEN 1 = 0 THEN {self._text(reference.nodes)} END")  # a typed NULL

    def _text(self, nodes: Nodes) -> str:
        return "".join(each.text for each in self._tokens[nodes[0].first : nodes[-1].last + 1])

    def _put(self, nodes: Nodes, text: str) -> None:
        self._edits |= dict.fromkeys(range(nodes[0].first, nodes[-1].last + 1), "")
        self._edits[nodes[0].first] = f" {text} "

    def _drop(self, items: Sequence[Nodes]) -> None:
        """Takes items out of a list, each with the comma after it, or else the one before it."""
        for item in items:
            self._put(item, "")
            for places in (range(item[-1].last + 1, len(self._tokens)), range(item[0].first - 1, -1, -1)):
                code = (at for at in places if self._tokens[at].kind not in ("space", "comment"))
                nearest = next((at for at in code if self._edits.get(at, self._tokens[at].text).strip()), None)
                if nearest is not None and self._tokens[nearest].key == ",":
                    self._edits[nearest] = ""
                    break

    def _refuse_any(self, flow: ArgumentFlow) -> None:
        if flow.omitted:
            self._refuse(flow)

    def _refuse(self, flow: ArgumentFlow, message_key: str = "sql_omitted") -> NoReturn:
        raise BadArgument(self._say(message_key, names=self._say("comma").join(sorted(flow.omitted))))


def _naming(clause: Clause, index: int) -> tuple[str, list[str]]:
    """The name of the subquery at this place, and any names that are given to its columns."""
    if clause.key == "with":
        before = [each for each in clause.nodes[:index] if each.key not in ("as", "not", "materialized")]
        around: list[SqlNode] = before[-2:] if keys(before[-1:]) == ["("] else before[-1:]
    else:
        around = [each for each in clause.nodes[index + 1 : index + 4] if each.key != "as"]
    if not around or not around[0].name:
        return "", []
    listed = around[1].inside if keys(around[1:2]) == ["("] else ()
    return around[0].name, [each.name for each in listed if each.name]
