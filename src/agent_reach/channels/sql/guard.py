"""Restricts SQL that a model wrote to one read of the allowed tables, before the database sees it.

The parser and the database must read the same statement. So comments are dropped, the parser is shown no string's
content, and spellings that the two might tokenize differently are refused.
"""

import re
from functools import cache
from itertools import pairwise
from string import digits

import sqlglot
from sqlglot import exp
from sqlglot.errors import ParseError, SqlglotError
from sqlglot.parser import Parser

from agent_reach.channels.sql import lexer
from agent_reach.channels.sql.connection import ForbiddenReference, QueryReferences, Statement, Table
from agent_reach.channels.sql.lexer import Dialect, SqlToken
from agent_reach.channels.sql.tables import tables_in
from agent_reach.core.messages import Translator
from agent_reach.core.reply import BadArgument

MAX_CHARS = 20_000
_NOT_READING = (exp.DML, exp.DDL, exp.Command, exp.Into, exp.Lock, exp.NextValueFor)
_ODD = {
    "sqlite": re.compile(r"[\s\x00-\x1f$\\{}@?#]"),
    "postgres": re.compile(r"[\s\x00-\x1f$\\{}]"),
    "mysql": re.compile(r"[\s\x00-\x1f$\\{}@?]"),
}
#: Built-in functions that touch files, wait, lock or set state. PostgreSQL is asked about its own instead.
_BARRED = {
    "sqlite": re.compile(r"load_extension|fts3_tokenizer|readfile|writefile|pragma_.*|sqlite_(?!version).*"),
    "postgres": re.compile(r"pg_(?!typeof|size_pretty|column_size).*"),
    "mysql": re.compile(
        r"load_file|sleep|benchmark|.*_locks?|.*_wait|wait_.*|(next|set|last)val|last_insert_id|des_(en|de)crypt"
        r"|(sys|binlog|spider|wsrep|keyring|group_replication|ps|version_tokens|audit_log|asynchronous)_.*"
    ),
}
#: A cast to one of these looks a name up in PostgreSQL's catalog.
_CATALOG_TYPE = re.compile(r"_?reg(class|role|namespace|type|proc|procedure|oper|operator)")


class QueryGuard:
    """Checks that a model's SQL is a single query that reads only the allowed tables."""

    def __init__(self, dialect: Dialect, allowed: frozenset[Table], say: Translator) -> None:
        self._dialect = dialect
        self._allowed = allowed
        self._say = say

    def statement(self, text: str) -> Statement:
        """Raises BadArgument or ForbiddenReference."""
        tokens = self._tokens(text)
        code = lexer.code(tokens)
        tree = self._parse(tokens)
        if not isinstance(tree, exp.Query | exp.Values) or tree.find(*_NOT_READING):
            raise BadArgument(self._say("sql_only_select"))
        # A subquery that the parser passed over would go unchecked.
        if sum(each.key in ("select", "table") for each in code) > sum(1 for _ in tree.find_all(exp.Select)):
            raise BadArgument(self._say("sql_syntax", near="SELECT"))
        requalified, ctes = tables_in(tree, self._dialect, self._allowed)
        nested = ctes if len(list(tree.find_all(exp.With))) > 1 else frozenset()
        references = QueryReferences(self._allowed, requalified, *self._functions(code), nested)
        return Statement("".join(each.text for each in tokens), references=references)

    def _tokens(self, text: str) -> list[SqlToken]:
        if len(text) > MAX_CHARS:
            raise BadArgument(self._say("sql_too_long", limit=MAX_CHARS))
        if "\0" in text:
            raise BadArgument(self._say("sql_nul", name="SQL"))
        try:
            tokens = lexer.statement(text, self._dialect)
        except ValueError as error:
            raise BadArgument(self._say("sql_unclosed", mark=error)) from None
        tokens = [SqlToken("space", " ") if each.kind == "comment" else each for each in tokens]
        code = lexer.code(tokens)
        first = next((each.key for each in code if each.key != "("), "")
        if first not in ("select", "with", "values", "table") or any(each.key in (";", "into") for each in code):
            raise BadArgument(self._say("sql_only_select"))
        if odd := self._odd_spelling(tokens, code):
            raise BadArgument(self._say("sql_spelling", text=repr(odd[:40])))
        return tokens

    def _odd_spelling(self, tokens: list[SqlToken], code: list[SqlToken]) -> str | None:
        for each in code:
            if each.kind == "executable" or (each.kind in ("word", "sign") and _ODD[self._dialect].search(each.text)):
                return each.text
            if each.kind == "quoted" and "\\" in each.text:
                return each.text
        for one, other in pairwise(tokens):
            if (one.kind, other.kind) == ("number", "word") or (one.key, other.key) == ("u", "&"):
                return one.text + other.text
        # PostgreSQL joins such strings, and reads the second by the rules of the first.
        return next((b.text for a, b in pairwise(code) if a.kind == b.kind == "string" and "\\" in b.text), None)

    def _parse(self, tokens: list[SqlToken]) -> exp.Expression | None:
        shown = "".join(map(self._shown, tokens)).replace("--", "- -").replace("--", "- -")
        dialect = sqlglot.Dialect.get_or_raise(self._dialect)
        try:
            trees = _parser(self._dialect)(dialect=dialect).parse(dialect.tokenize(shown), shown)
        except ParseError as error:
            at = error.errors[0] if error.errors else {}
            near = f"{(at.get('start_context') or '')[-30:]}{at.get('highlight') or ''}".replace("'$'", "'…'")
            raise BadArgument(self._say("sql_syntax", near=near or shown[:30])) from None
        except (SqlglotError, RecursionError):
            raise BadArgument(self._say("sql_syntax", near=shown[:30])) from None
        return trees[0] if len(trees) == 1 and isinstance(trees[0], exp.Expression) else None

    def _shown(self, token: SqlToken) -> str:
        # In a form that leaves the parser no doubt about where a name starts and ends.
        if token.kind == "quoted" or (token.kind == "word" and token.text[0] in digits):
            quote = "`" if self._dialect == "mysql" else '"'
            return f" {quote}{lexer.name_of(token).replace(quote, quote * 2)}{quote} "
        if token.kind != "string":
            return token.text
        return token.text if re.fullmatch(r"'[0-9A-Fa-f]*'", token.text) else "'$'"  # `x'1F'` needs its digits

    def _functions(self, code: list[SqlToken]) -> tuple[frozenset[str], frozenset[str]]:
        called = set()
        dotted = set()
        for before, token, after in zip(code, code[1:], [*code[2:], SqlToken("sign", "")], strict=False):
            if token.kind not in ("word", "quoted"):
                continue
            name = lexer.name_of(token)
            name = name if (self._dialect, token.kind) == ("postgres", "quoted") else lexer.fold(name)
            if self._dialect == "postgres" and _CATALOG_TYPE.fullmatch(name):
                raise ForbiddenReference("function", name)
            if after.key == "(":
                if _BARRED[self._dialect].fullmatch(name) or (self._dialect, before.key) == ("mysql", "."):
                    raise ForbiddenReference("function", name)
                called.add(name)
            elif before.key == ".":
                dotted.add(name)
        return frozenset(called), frozenset(dotted)


@cache
def _parser(dialect: Dialect) -> type[Parser]:
    """A parser that leaves function calls as written. The usual one rebuilds them, and drops some arguments."""
    return type("CallsAsWritten", (sqlglot.Dialect.get_or_raise(dialect).parser_class,), {"FUNCTIONS": {}})
