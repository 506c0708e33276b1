"""The tables that a tool lists, and those that a query reads."""

import re
from typing import Any

from sqlglot import exp

from agent_reach.channels.sql.connection import ForbiddenReference, Table
from agent_reach.channels.sql.lexer import Dialect, fold
from agent_reach.core.errors import ConfigError

_PART = r'"[^"]+"|`[^`]+`|[^."`]+'


def listed(name: str, dialect: Dialect) -> Table:
    """An entry of `tables`, read as the database would read it."""
    found = re.fullmatch(rf"(?:({_PART})\.)?({_PART})", name)
    if not found:
        raise ConfigError(f'tables: "{name}" must be a table or schema.table')
    return tuple(cased(part.strip('"`'), part[0] in '"`', dialect) for part in found.groups() if part)


def tables_in(
    tree: exp.Expression, dialect: Dialect, allowed: frozenset[Table]
) -> tuple[frozenset[Table], frozenset[str]]:
    """The tables whose schema is still in doubt, and the names that were taken for CTEs. Raises ForbiddenReference."""
    requalified = set()
    ctes = set()
    # SQLite reads `x IN name` as a query of that table.
    after_in = [each.args["field"] for each in tree.find_all(exp.In) if isinstance(each.args.get("field"), exp.Column)]
    for node in [*tree.find_all(exp.Table), *after_in]:
        if isinstance(node.this, exp.Func) or node.args.get("rows_from") or _is_index(node):
            continue
        if not node.parts or not all(isinstance(part, exp.Identifier) for part in node.parts):
            raise ForbiddenReference("table", node.sql(dialect))
        table = tuple(_name(part, dialect) for part in node.parts)
        if len(table) == 1 and _is_cte(node, table[0], dialect):
            ctes.add(table[0])
        elif table in allowed or (dialect == "mysql" and _is_dual(node)):
            continue
        elif len(table) <= 2 and any(each[-1] == table[-1] for each in allowed):
            requalified.add(table)
        else:
            raise ForbiddenReference("table", ".".join(table))
    return frozenset(requalified), frozenset(ctes)


def _is_dual(node: exp.Expression) -> bool:
    return fold(node.name) == "dual" and not node.args.get("db") and not node.this.quoted


def _is_index(node: exp.Expression) -> bool:
    return node.arg_key == "indexed"


def _is_cte(node: exp.Expression, name: str, dialect: Dialect) -> bool:
    """A CTE is seen by its query and by the CTEs after it, and by itself only under RECURSIVE. SQLite's all see all."""
    path = [node]
    while parent := path[-1].parent:
        for clause in (each for each in parent.iter_expressions() if isinstance(each, exp.With)):
            seen = clause.expressions
            if clause is path[-1] and dialect != "sqlite":
                own = next((index for index, cte in enumerate(seen) if cte is path[-2]), -1)
                seen = seen[: max(own + bool(clause.args.get("recursive")), 0)]
            if any(_name(cte.args["alias"].this, dialect) == name for cte in seen):
                return True
        path.append(parent)  # type: ignore[arg-type]
    return False


def _name(identifier: Any, dialect: Dialect) -> str:
    return cased(identifier.name, bool(identifier.args.get("quoted")), dialect) if identifier else ""


def cased(name: str, quoted: bool, dialect: Dialect) -> str:
    return name if dialect == "mysql" or (quoted and dialect == "postgres") else fold(name)
