"""What the index knows a call by, and what a search asks of it.

A call's text is cut at its quotes into passages. A gram is a number of six bytes. Each byte of each passage begins one,
which holds the passage's next bytes and then zeros. Any word or phrase is therefore a range of grams, or several grams
together. A tag is a gram that stands for a fact, such as the call's tool, and begins with a byte that UTF-8 never uses.

Changing any of this needs a migration that empties the index.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum
from functools import lru_cache
from hashlib import blake2b

from agent_reach.core.search_terms import Term, passages_of
from agent_reach.store.search.stored import Searchable

WIDTH = 6
#: A call with more bytes of distinct passages than this is not indexed by them, and is read by every search.
MAX_TEXT_BYTES = 1 << 20
#: A longer passage is looked up by grams that overlap less.
_GRAMS_A_PASSAGE = 12
_PADDING = "\0" * (WIDTH - 1)


class Tag(IntEnum):
    """The kinds of tag, by their first byte."""

    TOOL = 0xF8
    STATUS = 0xF9
    USER = 0xFA
    AGENT = 0xFB
    #: It was put to a person: the roles that were asked, and its tool.
    ASKED_ROLE = 0xFC
    ASKED_TOOL = 0xFD
    #: All its text is only for those who may call this tool. With no tool, some may be for anyone who sees the call.
    SHOWN_WITH = 0xFE
    OVERSIZED = 0xFF


@dataclass(frozen=True, slots=True)
class Ranges:
    """Met by a call that has a gram in any of these ranges. They include both ends."""

    lows: list[int]
    highs: list[int]


@dataclass(frozen=True, slots=True)
class AllOf:
    """Met by a call that meets all of these. They are tried in order, so the rarest should be first."""

    needs: list["Need"]


@dataclass(frozen=True, slots=True)
class AnyOf:
    """Met by a call that meets any of these."""

    needs: list["Need"]


Need = Ranges | AllOf | AnyOf


def indexed_by(call: Searchable) -> tuple[bytes, list[int]]:
    """The call's passages, each followed by enough zeros to end its last gram, and its tags."""
    may_be_all_withheld = call.reference and not (call.reason or call.escalated)
    tags = [
        _tag(Tag.TOOL, call.tool),
        _tag(Tag.STATUS, call.status),
        _tag(Tag.USER, call.user),
        _tag(Tag.AGENT, call.agent),
        _tag(Tag.SHOWN_WITH, call.tool if may_be_all_withheld else None),
    ]
    if call.escalated:
        tags += [_tag(Tag.ASKED_TOOL, call.tool), *(_tag(Tag.ASKED_ROLE, role) for role in call.approver_roles)]
    text = (passages_of(call.text, _PADDING) + _PADDING).encode()
    if len(text) > MAX_TEXT_BYTES:
        return b"", [*tags, _tag(Tag.OVERSIZED, None)]
    return text, tags


def tagged(kind: Tag, names: Iterable[str | None]) -> Need:
    """A need for any one of these tags."""
    tags = [_tag(kind, name) for name in names]
    return Ranges(tags, tags) if tags else AnyOf([])


def holding(terms: Iterable[Term]) -> Need:
    """A need that every call with these terms meets, and few others."""
    longest_first = sorted(terms, key=lambda term: -len(term.spellings[0]))
    by_text = AllOf([AnyOf([_with_text(spelling) for spelling in term.spellings]) for term in longest_first])
    return AnyOf([by_text, tagged(Tag.OVERSIZED, [None])])


def _with_text(text: str) -> Need:
    passages = filter(None, text.encode().split(b'"'))
    return AllOf([_starting_with(piece) for passage in passages for piece in _pieces(passage)])


def _pieces(passage: bytes) -> list[bytes]:
    """Pieces of at most WIDTH bytes that cover it. Its end comes first, as the part in which ids differ most."""
    step = min(len(passage) // _GRAMS_A_PASSAGE + 1, WIDTH)
    starts = [*range(len(passage) - WIDTH, 0, -step), 0]
    return list(dict.fromkeys(passage[start : start + WIDTH] for start in starts))


def _starting_with(piece: bytes) -> Ranges:
    return Ranges([int.from_bytes(piece.ljust(WIDTH, b"\0"))], [int.from_bytes(piece.ljust(WIDTH, b"\xff"))])


@lru_cache(maxsize=4096)
def _tag(kind: Tag, name: str | None) -> int:
    return int.from_bytes(bytes([kind]) + blake2b((name or "").encode(), digest_size=WIDTH - 1).digest())
