"""Guesses which columns identify a row."""

from collections import Counter

from agent_reach.core.names import fold
from agent_reach.results.digest.columns import Column
from agent_reach.results.digest.roles import Role

#: A row with no name gets this many columns beside its id, since a list of bare ids answers nothing.
MAX_STAND_INS = 2


def identifying(columns: list[Column], list_name: str = "") -> list[Column]:
    """The ids, the name and the state of a row. Where no column's name says which those are, the values do."""
    varying = [column for column in columns if not column.is_empty and not column.is_constant]
    own = [column for column in varying if column.is_own]
    ids = _ids(own, list_name)
    names = _names(own) or _nested_name(varying) or _texts(own if ids else varying)
    if not ids and not any(column.is_unique for column in names):
        ids = [column for column in _having(own, Role.OTHER, Role.TIME, Role.OPAQUE) if column.is_unique][:1]
    elif not ids and all(column.role is Role.TEXT for column in names):  # a text is cut, and names nothing
        ids = [column for column in _having(own, Role.OTHER) if column.is_unique][:MAX_STAND_INS]
    chosen = [*ids, *names, *_states(own)]
    if not names:
        chosen += [column for column in own if column not in chosen and column.role < Role.OPAQUE][:MAX_STAND_INS]
    return list(dict.fromkeys(chosen)) or varying[:1] or columns[:1]


def _ids(own: list[Column], list_name: str) -> list[Column]:
    """Of several such as `InvoiceID`, the row's own is named after its list."""
    references = [column for column in _having(own, Role.REFERENCE) if column.is_unique]
    references.sort(key=lambda column: not fold(list_name).startswith(fold(column.header).removesuffix("id")[:-1]))
    codes = [column for column in _having(own, Role.CODE) if column.is_unique]
    ids = _having(own, Role.ID) or references[:1]
    shared = sorted(_having(own, Role.REFERENCE, Role.CODE), key=lambda column: -column.distinct)
    return [*ids, *codes][:2] or shared[:1]


def _names(own: list[Column]) -> list[Column]:
    """A name that many rows share, as comments do their author's, gives way to another or needs the row's text."""
    names = (_having(own, Role.NAME) or sorted(_having(own, Role.LABEL), key=lambda column: -column.distinct))[:1]
    if any(map(_tells_apart, names)):
        return names
    others = list(filter(_tells_apart, _having(own, Role.NAME, Role.LABEL)))
    return others[:1] or [*names, *_having(own, Role.TEXT)[:1]]


def _states(own: list[Column]) -> list[Column]:
    """A state that nearly all rows share, such as "completed", needs the outcome beside it."""
    states = _having(own, Role.STATE)
    commonest = max(Counter(states[0].texts).values()) if states else 0
    return states[: 2 if states and 5 * commonest > 4 * len(states[0].rows) else 1]


def _nested_name(varying: list[Column]) -> list[Column]:
    """A row such as a membership is about the record that it holds."""
    return [column for column in _having(varying, Role.LABEL) if not column.item_key and _tells_apart(column)][:1]


def _texts(own: list[Column]) -> list[Column]:
    texts = (column for column in _having(own, Role.OTHER) if all(isinstance(each, str) for each in column.values))
    return list(filter(_tells_apart, texts))[:1]


def _having(columns: list[Column], *roles: Role) -> list[Column]:
    return [column for column in columns if column.role in roles]


def _tells_apart(column: Column) -> bool:
    return 2 * column.distinct > len(column.rows)
