"""Where an empty list could make a statement act on every row, as it does in `id <> ALL(:ids)`."""

import re
from collections.abc import Iterator
from itertools import pairwise

from agent_reach.channels.sql.syntax import FILTERS, Nodes, SqlNode, clauses, keys, split, walk

_ITEMS = r"(json_each|json_table|unnest|jsonb?_array_elements(_text)?|jsonb?_to_recordset)"
#: Conditions that an empty list, written here as `¤`, makes false or leaves as they are.
_NARROWING = re.compile(
    "|".join(
        [
            r".* (any|some) \( ¤ \)",
            r"[\w .]+ (=|& &|\? \||< @) ¤",
            r"¤ (=|& &|@ >) [\w .]+",
            r"¤ is (not )?null",
            r".* member of \( ¤ \)",
            r"json_contains \( ¤ , .* \)",
            r"json_overlaps \( .* \)",
            rf".* (any|some) \( select (.* from )?{_ITEMS} \( ¤ .*",
        ]
    )
)
_CAST = re.compile(r"(?:cast \( ¤ as [\w \[\]]+ \)|¤ :: \w+(?: \[ \])?)")
_NEGATION = re.compile(r"(?<!is )\bnot\b|\bis (not true|false)\b|\b(except|case|all)\b")
#: Words that can make a list name the rows to exclude.
_SPARING = {"not", "except", "all", "left", "right", "full"}


def widening(statement: Nodes) -> set[int]:
    """The places of the parameters that must not be empty lists: any in a condition not known to narrow."""
    places = set(_in_query(statement))
    flat = list(walk(statement))
    words = keys(flat)
    if any(word in _SPARING and before not in ("is", "union") for before, word in pairwise(words)):
        for function, brackets in pairwise(flat):
            if re.fullmatch(_ITEMS, function.key):
                places |= {each.first for each in walk(brackets.inside) if each.argument}
    return places


def _in_query(nodes: Nodes) -> Iterator[int]:
    for clause in clauses(nodes):
        if clause.key in FILTERS:
            yield from _in_condition(clause.nodes)
        else:
            for node in clause.nodes:
                yield from _in_query(node.inside) if node.key != "case" else ()


def _in_condition(nodes: Nodes) -> Iterator[int]:
    for term in split(nodes, ("and", "or")):
        if keys(term) == ["("] and not term[0].is_query:
            yield from _in_condition(term[0].inside)
        elif term[-1].is_query and keys(term[-2:-1]) in (["in"], ["exists"]) and "not" not in keys(term):
            yield from _in_query(term[-1].inside)
            yield from (each.first for each in walk(term[:-1]) if each.argument)
        else:
            yield from (each.first for each in walk(term) if each.argument and not _narrows(term, each))


def _narrows(term: Nodes, parameter: SqlNode) -> bool:
    text = _CAST.sub("¤", " ".join(_words(term, parameter)))
    return bool(_NARROWING.fullmatch(text)) and not _NEGATION.search(text)


def _words(nodes: Nodes, parameter: SqlNode) -> Iterator[str]:
    for node in nodes:
        yield "¤" if node is parameter else node.key or "x"
        yield from _words(node.inside, parameter)
        if node.key in ("(", "["):
            yield ")" if node.key == "(" else "]"
