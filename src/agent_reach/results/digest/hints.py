"""The `reach_raw` calls that a digest suggests."""

import re
from dataclasses import dataclass

from agent_reach.arguments.schema import SchemaNode
from agent_reach.core.jsontext import dumps
from agent_reach.core.messages import Translator

_PATH = r"(?:[A-Za-z_]\w*|\[\d+\])(?:\.[A-Za-z_]\w*|\[\d+\])*"
_PLAIN = re.compile(_PATH, re.A)
_STEP = re.compile(r"([A-Za-z_]\w*)|\[(\d{1,9})\]", re.A)
#: A query that ends in the rest of a list, and one that begins with a row or the rest.
_REST = re.compile(rf"(?P<list>{_PATH}|.*\| |)\[(?P<start>\d{{1,9}}):\]", re.A)
_ROW = re.compile(r"\[(?P<index>\d+)(?P<more>.*)", re.S)


@dataclass(frozen=True, slots=True)
class Hints:
    """Words the calls that fetch more of one value, which `query` finds in the reply to `action_id`."""

    say: Translator
    action_id: str
    query: str = ""
    #: Goes into each call, so that a reader keeps the size that it asked for.
    max_chars: int | None = None
    #: A longer query would crowd out the result, so the hint names only the call.
    longest_query: int = 200

    @property
    def first_row(self) -> int:
        """Where in its list the value begins, if it is the rest of one."""
        rest = _REST.fullmatch(self.query)
        return int(rest["start"]) if rest else 0

    def any_part(self, expression: str) -> str:
        return self._hint("truncated", expression)

    def more_fields(self, expression: str) -> str:
        return self._hint("more_fields", expression)

    def more_rows(self, expression: str) -> str:
        return self._hint("more_rows", expression)

    def more_keys(self, expression: str) -> str:
        return self._hint("more_keys", expression)

    def read_on(self, expression: str, offset: int) -> str:
        return self._hint("read_on", expression, offset=offset)

    def _hint(self, sentence: str, expression: str, **more: int) -> str:
        query = _joined(self.query, expression)
        if len(query) > self.longest_query:
            return self.say("truncated", example=dumps({"action_id": self.action_id}))
        size = {"max_chars": self.max_chars} if self.max_chars else {}
        args = {**({"query": query} if query else {}), "action_id": self.action_id, **size, **more}
        return self.say(sentence, example=dumps(args))


def schema_at(root: SchemaNode | None, select: str, query: str) -> SchemaNode | None:
    """The schema of what a hint's query finds, if `root` is that of what `select` finds. None for any other query."""
    if not query.startswith(select):
        return None
    path = query.removeprefix(select).removeprefix(" | ").removeprefix(".")
    if rest := _REST.fullmatch(path):
        path = rest["list"]
    if path and not _PLAIN.fullmatch(path):
        return None
    for key, index in _STEP.findall(path):
        root = root and (root.member(key) if key else root.item(int(index)))
    return root


def _joined(query: str, expression: str) -> str:
    """One query for both. The rest of the rest of a list is written as one slice, so that a query does not grow."""
    if query in ("", "@") or not expression:
        return expression or query
    rest = _REST.fullmatch(query)
    row = _ROW.fullmatch(expression)
    if rest and row:
        return f"{rest['list']}[{int(rest['start']) + int(row['index'])}{row['more']}"
    if _PLAIN.fullmatch(query) and "(" not in expression:
        return f"{query}{'' if row else '.'}{expression}"
    return f"{query} | {expression}"
