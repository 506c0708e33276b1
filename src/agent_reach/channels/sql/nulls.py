"""What becomes of an expression when some of its arguments are left out, and so are NULL."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any

from agent_reach.channels.sql.lexer import Dialect
from agent_reach.channels.sql.syntax import (
    Clause,
    ColumnReference,
    Nodes,
    SqlNode,
    bare,
    clauses,
    keys,
    lone_argument,
    operands,
    split,
    walk,
)
from agent_reach.channels.sql.writes import rows_of

_FALLBACKS = {"coalesce", "ifnull", "nvl"}
#: Functions that give a value even so.
_NEVER_NULL = re.compile(r"concat_ws|count|total|exists|isnull|array|jsonb?_(build_)?(object|array)")
#: Functions that give NULL for NULL, or that only edit their first argument, and words that may precede a bracket.
_PASSES_NULL = re.compile(
    r"|cast|convert|nullif|upper|lower|initcap|[lrb]?trim|substr(ing)?|left|right|[lr]pad|(regexp_)?replace|concat"
    r"|(char_)?length|round|trunc(ate)?|abs|ceil(ing)?|floor|mod|pow(er)?|sqrt|min|max|sum|avg|greatest|least"
    r"|date(time|_(add|sub|format|trunc|part))?|time(stamp)?|strftime|julianday|unixepoch|from_unixtime|str_to_date"
    r"|make_(date|time(stamp(tz)?)?|interval)|to_(char|date|timestamp|number|jsonb?|tsvector|base64)"
    r"|md5|sha\d*|crypt|(un)?hex|(en|de)code|from_base64|uuid_to_bin|inet6?_aton|st_\w+|point|string_to_array"
    r"|jsonb?(_(set|insert|replace|patch|merge_patch|extract|array_append))?|array_(append|prepend|cat|remove)"
    r"|interval|not|like"
)
_AGGREGATES = {"count", "total", "min", "max", "sum", "avg"}
_TESTS = (["is", "null"], ["is", "not", "null"], ["isnull"], ["notnull"], ["is", "true"], ["is", "not", "true"])


@dataclass(frozen=True, slots=True)
class ArgumentFlow:
    """The arguments on which an expression's value depends, and whether omitted ones make it NULL."""

    #: Those that were left out, and can make it NULL.
    omitted: frozenset[str] = frozenset()
    #: Those that were left out, and that the SQL provides for.
    handled: frozenset[str] = frozenset()
    #: Whether any that was given reaches it.
    given: bool = False
    #: Whether it may have a value in spite of `omitted`.
    unsure: bool = False

    @property
    def is_null(self) -> bool:
        return bool(self.omitted) and not self.unsure

    @property
    def is_left_out(self) -> bool:
        """Whether nothing that the caller or the SQL says is lost by doing without it."""
        return self.is_null and not self.given

    def provided_for(self) -> "ArgumentFlow":
        return ArgumentFlow(handled=self.handled | self.omitted, given=self.given)

    def as_unsure(self) -> "ArgumentFlow":
        return replace(self, unsure=bool(self.omitted))


def joined(flows: Iterable[ArgumentFlow]) -> ArgumentFlow:
    """The flow of a value that is computed from all of these."""
    parts = list(flows)
    return ArgumentFlow(
        frozenset().union(*(each.omitted for each in parts)),
        frozenset().union(*(each.handled for each in parts)),
        any(each.given for each in parts),
        any(each.unsure for each in parts),
    )


def one_of(flows: list[ArgumentFlow]) -> ArgumentFlow:
    """The flow of a value that is one of these, depending on the row."""
    return joined(flows) if all(each.omitted for each in flows) else joined(flows).as_unsure()


@dataclass(frozen=True)
class NullAnalysis:
    """Works out the `ArgumentFlow` of expressions, for one call's arguments."""

    dialect: Dialect
    given: Mapping[str, Any]
    #: The columns that the statement makes of arguments, by table and name. One with no table may be any of that name.
    columns: dict[tuple[str, str], ArgumentFlow] = field(default_factory=dict)
    #: The table and the column that the expression is assigned to.
    table: str = ""
    column: str = ""

    def flow(self, nodes: Nodes) -> ArgumentFlow:
        terms = split(nodes, ("and", "or"))
        tested = joined(self._operands(each) for each in terms if _is_test(each))
        rest = joined(self._operands(each) for each in terms if not _is_test(each))
        whole = joined([tested.provided_for(), replace(rest, omitted=rest.omitted - tested.omitted)])
        # NULL OR TRUE is true, and `x IS NULL` is never NULL.
        is_logic = len(terms) > 1 or "is" in keys(nodes) or "<=>" in "".join(each or " " for each in keys(nodes))
        return whole.as_unsure() if is_logic or not whole.omitted else whole

    def selected(self, item: Nodes, found: list[Clause]) -> ArgumentFlow:
        """The flow of one item in the list of the SELECT that these clauses make."""
        if keys(item[-1:]) == ["*"]:
            return joined(flow for (table, _), flow in self.columns.items() if not table)
        if len(item) > 2 and item[-2].key == "as":
            item = item[:-2]
        if not _aggregates(item) or _has_value_for_no_rows(item):
            return self.flow(item)
        return joined([self.flow(item), self._row_filter(found).as_unsure()])

    def _operands(self, nodes: Nodes) -> ArgumentFlow:
        parts = operands(nodes)
        return joined(self._column(each) if isinstance(each, ColumnReference) else self._call(*each) for each in parts)

    def _column(self, reference: ColumnReference) -> ArgumentFlow:
        if reference.table == self.table != "":
            return ArgumentFlow()
        return self.columns.get((reference.table, reference.name)) or self.columns.get(
            ("", reference.name), ArgumentFlow()
        )

    def _call(self, function: str, node: SqlNode) -> ArgumentFlow:
        if node.argument:
            return ArgumentFlow(given=True) if node.argument in self.given else ArgumentFlow(frozenset([node.argument]))
        if node.key == "case":
            return self._case(node.inside)
        arguments = split(node.inside)
        if function in _FALLBACKS and arguments:
            return self._fallbacks(arguments)
        if function in ("if", "iif") and len(arguments) in (2, 3):
            return self._branches([(arguments[0], arguments[1])], arguments[2] if arguments[2:] else ())
        flow = self._subquery(node.inside) if node.is_query else joined(map(self.flow, arguments))
        on_postgres = self.dialect == "postgres"
        if _NEVER_NULL.fullmatch(function) or (function == "concat" and self.dialect != "mysql"):
            return flow.provided_for()
        if _PASSES_NULL.fullmatch(function) and not (on_postgres and function in ("greatest", "least")):
            return flow
        return flow.as_unsure()

    def _fallbacks(self, arguments: list[Nodes]) -> ArgumentFlow:
        flows = [self.flow(each) for each in arguments]
        has_value = any(self.given.get(lone_argument(each)) is not None for each in arguments)
        if has_value or not flows[-1].omitted or any(map(self._is_own_column, arguments)):
            return joined(flows).provided_for()
        return one_of(flows)

    def _is_own_column(self, nodes: Nodes) -> bool:
        parts = list(operands(nodes))
        if len(parts) != 1 or not isinstance(parts[0], ColumnReference):
            return False
        return parts[0].name == self.column and parts[0].table in ("", self.table)

    def _subquery(self, nodes: Nodes) -> ArgumentFlow:
        found = clauses(nodes)
        items = [item for each in found if each.key == "select" for item in rows_of(each)[0]]
        flow = joined(self.selected(item, found) for item in items)
        row_filter = self._row_filter(found)
        flow = joined([flow, row_filter.provided_for() if any(map(_has_value_for_no_rows, items)) else row_filter])
        return flow.as_unsure() if any(each.key == "union" for each in found) else flow

    def _row_filter(self, found: list[Clause]) -> ArgumentFlow:
        """The flow of the clauses that choose a query's rows."""
        flow = joined(self.flow(each.nodes) for each in found if each.key != "select")
        finds_none = any(each.key == "where" and self._holds(each.nodes) is False for each in found)
        return replace(flow, unsure=False) if finds_none else flow

    def _case(self, nodes: Nodes) -> ArgumentFlow:
        parts = split(nodes, ("when", "then", "else"))
        otherwise = parts.pop() if parts and "else" in keys(nodes) else ()
        subject = parts.pop(0) if parts and nodes[0].key != "when" else ()
        pairs = zip(parts[::2], parts[1::2], strict=False)
        if not subject:
            return self._branches(list(pairs), otherwise)
        # Set side by side, the two sides of each comparison are judged as the comparison would be.
        return self._branches([([*subject, *value], result) for value, result in pairs], otherwise)

    def _branches(self, branches: list[tuple[Nodes, Nodes]], otherwise: Nodes) -> ArgumentFlow:
        conditions = ArgumentFlow()
        results = []
        for condition, result in [*branches, ((), otherwise)]:
            conditions = joined([conditions, self.flow(condition).provided_for()])
            holds = self._holds(condition) if condition else True
            if holds is not False:
                is_null = keys(bare(result)) in ([], ["null"])
                results.append(ArgumentFlow(conditions.handled) if is_null else self.flow(result))
            if holds:
                break
        return joined([conditions, one_of(results)])

    def _holds(self, condition: Nodes) -> bool | None:
        """Whether the condition is true, or None if the arguments alone do not decide it."""
        condition = bare(condition)
        words = keys(condition)
        if "between" in words:
            return None
        for word, deciding in (("or", True), ("and", False)):
            if word in words[1:-1]:
                parts = [self._holds(each) for each in split(condition, [word])]
                return deciding if deciding in parts else None if None in parts else not deciding
        if words[-2:] == ["is", "null"] or words[-3:] == ["is", "not", "null"]:
            is_null = self._is_null(condition[: words.index("is")])
            return None if is_null is None else is_null == (words[-2] == "is")
        flag = self.given.get(lone_argument(condition))
        if isinstance(flag, int):
            return bool(flag)
        return False if self.flow(condition).is_null else None

    def _is_null(self, nodes: Nodes) -> bool | None:
        if (name := lone_argument(nodes)) in self.given:
            return self.given[name] is None
        return True if "not" not in keys(nodes) and self.flow(nodes).is_null else None


def _is_test(nodes: Nodes) -> bool:
    return any(keys(nodes[-len(ending) :]) == ending for ending in _TESTS)


def _aggregates(nodes: Nodes) -> bool:
    return any(one.key in _AGGREGATES and other.key == "(" for one, other in pairwise(walk(nodes)))


def _has_value_for_no_rows(item: Nodes) -> bool:
    return _aggregates(item) and not {"count", "total", *_FALLBACKS}.isdisjoint(keys(item))
