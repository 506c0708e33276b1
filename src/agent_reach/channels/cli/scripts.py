"""Prevents code injection where a command holds a script, as in `sh -c` and `python -c`."""

import ast
import re
import shlex
from collections.abc import Sequence
from pathlib import PurePath
from typing import Literal

#: What an argument may hold: one `word`; several `words`; or any `string` that cannot end Python's own.
SlotKind = Literal["word", "words", "string"]

_WORD = r"[\w.,:/@+\-\xa1-\U0010ffff]"
ALLOWED_TEXT: dict[SlotKind, re.Pattern[str]] = {
    "word": re.compile(rf"{_WORD}+"),
    # No more than this, since the script may hand the text to another shell.
    "words": re.compile(rf"(?:{_WORD}| (?!-))*"),
    "string": re.compile(r"""[^'"\\{}\x00-\x1f]*"""),
}
_INTERPRETER = re.compile(r"(?P<python>(?:python|pypy)[\d.]*)|(?:ba|da|a|k|z|fi)?sh")
_TAKES_CODE = re.compile(r"-[A-Za-z]*c[A-Za-z]*")
_TAKES_A_VALUE = re.compile(r"[-+][A-Za-z]*[oWX]|--rcfile|--init-file")
#: After one of these, counting quotes no longer tells whether a place is between them.
_NESTED = re.compile(r"\$[({\[']|[`#]|<<")
_MARK = "reach_argument_"


def script_of(words: Sequence[str]) -> tuple[int | None, bool]:
    """The index of the script among the words, if there is one, and whether it is Python."""
    for start, word in enumerate(words):
        if not (named := _INTERPRETER.fullmatch(PurePath(word).name)):
            continue
        takes_code = False
        for index in range(start + 1, len(words)):
            before = words[index - 1]
            if words[index].startswith(("-", "+")):
                takes_code |= bool(_TAKES_CODE.fullmatch(words[index]))
            elif not (_TAKES_A_VALUE.fullmatch(before) or (before[1:] == "O" and not named["python"])):
                if takes_code:
                    return index, bool(named["python"])
                break  # a file, whose own options follow
    return None, False


def slot_kinds(pieces: Sequence[str], *, python: bool) -> dict[int, SlotKind]:
    """The kind of each slot, by index. `pieces` has code at its even indexes and arguments at the odd ones."""
    marked = [f"{_MARK}{index}_" if index % 2 else piece for index, piece in enumerate(pieces)]
    places = range(1, len(pieces), 2)
    if not python:
        return {index: "words" if _in_quotes("".join(marked[:index])) else "word" for index in places}
    if list(pieces[::2]) == ["", ""]:  # a tool whose very purpose is to run the code that it is given
        return {}
    strings = _strings("".join(marked))
    return {index: "string" if marked[index] in strings else "word" for index in places}


def _in_quotes(before: str) -> bool:
    try:
        shlex.split(f"{before}x")
    except ValueError:
        return not _NESTED.search(before)
    return False


def _strings(code: str) -> str:
    try:
        return " ".join(repr(node.value) for node in ast.walk(ast.parse(code)) if isinstance(node, ast.Constant))
    except SyntaxError:
        return ""
