"""Tells a statement's code from its strings, quoted names and comments, by each database's own rules."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

Dialect = Literal["sqlite", "postgres", "mysql"]

_LETTER = r"A-Za-z_\x80-\U0010ffff"
_STANDARD = r"{0}(?:[^{0}]|{0}{0})*+{0}"
_ESCAPED = r"{0}(?:[^{0}\\]|\\.|{0}{0})*+{0}"
_OWN: dict[Dialect, dict[str, list[str]]] = {
    "sqlite": {
        "comment": [r"--[^\n]*", r"/\*.*?\*/"],
        "string": [_STANDARD.format("'")],
        "quoted": [_STANDARD.format('"'), _STANDARD.format("`"), r"\[[^\]]*\]"],
        "open": [r"\["],
    },
    "postgres": {
        "comment": [r"--[^\r\n]*"],
        "nested": [r"/\*"],
        "string": [
            "[eE]" + _ESCAPED.format("'"),
            _STANDARD.format("'"),
            rf"(?P<tag>\$(?:[{_LETTER}][{_LETTER}0-9]*)?\$).*?(?P=tag)",
        ],
        "quoted": [_STANDARD.format('"')],
        "open": [r"[eE]'", rf"\$(?:[{_LETTER}][{_LETTER}0-9]*)?\$"],
    },
    "mysql": {
        "executable": [r"/\*M?!.*?\*/"],
        "comment": [r"(?:#|--(?=[\x00-\x20]|\Z))[^\n]*", r"/\*.*?\*/"],
        "string": [_ESCAPED.format("'"), _ESCAPED.format('"')],
        "quoted": [_STANDARD.format("`")],
        # A name may start with digits. One that goes on in ASCII is left to the guard, since it may be a number.
        "digit_name": [rf"[0-9]+[^\x00-\x7f][{_LETTER}0-9$]*"],
    },
}
_SHARED = {
    "unclosed": [r"""['"`]|/\*"""],
    "space": [r"[ \t\r\n]+"],
    "number": [r"0x[0-9A-Fa-f]+|(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?"],
    "word": [rf"[{_LETTER}][{_LETTER}0-9$]*"],
    # A colon straight after an operand is a slice's.
    "parameter": [rf"(?<![{_LETTER}0-9\])]):[^\W\d]\w*"],
    "sign": [r"::|."],
}
_PATTERNS = {
    dialect: re.compile("|".join(f"(?P<{kind}>{'|'.join(forms)})" for kind, forms in (own | _SHARED).items()), re.S)
    for dialect, own in _OWN.items()
}
_NESTING = re.compile(r"/\*|\*/")


class SqlToken(NamedTuple):
    """One token of a statement: its kind and its exact text."""

    kind: str
    text: str

    @property
    def key(self) -> str:
        """What to compare with a keyword or a sign."""
        return self.text.lower() if self.kind in ("word", "sign") else ""


def statement(text: str, dialect: Dialect) -> list[SqlToken]:
    """The tokens, without any closing semicolon. Raises ValueError at a quote or comment that never ends."""
    tokens = list(_scan(text, dialect))
    while tokens and (tokens[-1].kind in ("space", "comment") or tokens[-1].key == ";"):
        tokens.pop()
    return tokens


def code(tokens: list[SqlToken]) -> list[SqlToken]:
    return [each for each in tokens if each.kind not in ("space", "comment")]


def name_of(token: SqlToken) -> str:
    """A word or a quoted name, without its quotes."""
    text = token.text
    return text[1:-1].replace(text[-1] * 2, text[-1]) if token.kind == "quoted" else text


def quoted(name: str, dialect: Dialect) -> str:
    """SQLite too gets backticks, since it reads a name in double quotes as a string if there is no such column."""
    mark = '"' if dialect == "postgres" else "`"
    return f"{mark}{name.replace(mark, mark * 2)}{mark}"


def fold(name: str) -> str:
    """Lower case as the databases make it, which leaves all but ASCII alone."""
    return name.encode().lower().decode()


def _scan(text: str, dialect: Dialect) -> Iterator[SqlToken]:
    position = 0
    while found := _PATTERNS[dialect].match(text, position):
        kind = str(found.lastgroup)
        end = found.end()
        if kind in ("open", "unclosed"):
            raise ValueError(found[0])
        if kind == "nested":
            kind = "comment"
            end = _comment_end(text, position)
        yield SqlToken("word" if kind == "digit_name" else kind, text[position:end])
        position = end


def _comment_end(text: str, start: int) -> int:
    depth = 0
    for mark in _NESTING.finditer(text, start):
        depth += 1 if mark[0] == "/*" else -1
        if not depth:
            return mark.end()
    raise ValueError("/*")
