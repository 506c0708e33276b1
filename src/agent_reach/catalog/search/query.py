"""A request as search reads it: its words, what else each could be called, and what it wants done."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import dropwhile, pairwise

from agent_reach.catalog.search.effects import PLAIN_VERBS, Effect, is_plain_verb, wanted_effect
from agent_reach.catalog.search.glossary import GlossaryPhrase, phrases
from agent_reach.catalog.search.values import split_values
from agent_reach.catalog.search.words import is_chinese, is_filler, is_lone_character, is_small_talk, terms

#: How much a synonym counts, against the word that was written or its translation.
SYNONYM = 0.7
#: What is left of that for a word that is not the usual one for its sense, for a sense that is not the usual one of the
#: word that was written, and for a lone character, which may be part of a word that the glossary lacks.
UNUSUAL = 0.8
SIDE_SENSE = 0.85
LONE_CHARACTER = 0.7
#: The words in a request that is surely short, and in one that is surely long.
SHORT = 10
LONG = 24
#: The most characters in a request whose values are looked for.
LONGEST_COMMAND = 1000
#: What comes before a thing that already exists: `this order`, `这个订单`, `12 号订单`.
_POINTER = re.compile("^(?:this|that|the|号)$|[这那].?$")
Terms = tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Wording:
    """Another way to say a word of the request. A tool must hold all of its terms."""

    text: str
    terms: Terms
    weight: float


@dataclass(frozen=True, slots=True)
class Concept:
    """A word or phrase of the request, and the other wordings of it that the catalogue uses."""

    text: str
    terms: Terms
    wordings: tuple[Wording, ...]
    #: It is neither a small word nor a plain verb such as get or create.
    is_subject: bool
    #: Some tool holds it, in one wording or another.
    is_known: bool
    #: It is one particular thing that already exists, as in `this order` or `order 12`.
    is_particular: bool


@dataclass(frozen=True, slots=True)
class Query:
    """A request, or one clause of it."""

    #: As it was written.
    text: str
    #: The text without its values, and those values. See `read_command`.
    gist: str
    values: str
    concepts: tuple[Concept, ...]
    effect: Effect

    def weighted_terms(self) -> dict[str, float]:
        """Every term that it asks for, in any wording, and how surely."""
        return _weighted_terms(self.concepts) | dict.fromkeys(terms(self.gist), 1.0)

    def particular_terms(self) -> dict[str, float]:
        """The same for the particular things that it names."""
        return _weighted_terms([each for each in self.subjects if each.is_particular])

    @property
    def subjects(self) -> list[Concept]:
        return [each for each in self.concepts if each.is_subject]

    @property
    def known_chinese(self) -> float:
        """The share of its Chinese subjects that the catalogue has words for."""
        known = [each.is_known for each in self.subjects if is_chinese(each.text)]
        return sum(known) / max(len(known), 1)

    @property
    def brevity(self) -> float:
        """1 for a short command, down to 0 for a message of many words, whose verbs and nouns are mostly background."""
        length = sum(
            len(each.text) / 2 if is_chinese(each.text) else each.text.count(" ") + 1 for each in self.concepts
        )
        return min(max((LONG - length) / (LONG - SHORT), 0), 1)


def read_query(text: str, holders: Callable[[Terms], int]) -> Query:
    """`holders` counts the tools that hold all of some terms."""
    found = phrases(text)
    effect = wanted_effect(text)
    particular = _particular([each.text for each in found], effect)
    concepts = []
    for phrase in {each.text: each for each in found}.values():
        wordings = tuple(each for each in _wordings(phrase) if holders(each.terms))
        own = tuple(terms(phrase.text))
        is_subject = bool(own) and not (is_plain_verb(phrase) or is_small_talk(phrase.text))
        is_known = bool(wordings or holders(own))
        concepts.append(Concept(phrase.text, own, wordings, is_subject, is_known, phrase.text in particular))
    return Query(text, text, "", tuple(concepts), effect)


def read_command(text: str, holders: Callable[[Terms], int]) -> Query:
    """A request to an API, whose values are set aside if what is left is short and still names something."""
    whole = read_query(text, holders)
    if len(text) > LONGEST_COMMAND:
        return whole
    gist, values = split_values(text, creates=whole.effect is Effect.CREATE)
    if not values:
        return whole
    query = read_query(gist, holders)
    if query.brevity and any(each.is_known for each in query.subjects):
        return replace(query, text=text, values=values)
    return whole


def _particular(words: list[str], effect: Effect) -> set[str]:
    """What is to be made does not exist yet: `upload this file`, `create release 2`, `把这个文件上传`."""
    if effect is Effect.CREATE and words and (words[0].isascii() or words[0].startswith("把")):
        words = list(dropwhile(_POINTER.search, words[1:]))[1:]
    pairs = list(pairwise(words))
    pointed_at = {second for first, second in pairs if _POINTER.search(first)}
    return pointed_at | {first for first, second in pairs if second.isdigit() and not is_chinese(first)}


def _weighted_terms(concepts: Sequence[Concept]) -> dict[str, float]:
    wordings = sorted((each for concept in concepts for each in concept.wordings), key=lambda each: each.weight)
    reworded = {term: min(each.weight / UNUSUAL, 1) for each in wordings for term in each.terms}
    return reworded | {term: 1.0 for concept in concepts for term in concept.terms}


def _wordings(phrase: GlossaryPhrase) -> Iterator[Wording]:
    for sense in phrase.senses:
        usual = (sense.english[0], sense.chinese[0])
        for entry in (*sense.english, *sense.chinese):
            # Without its small words, a phrase such as "log in" would mean something else.
            if entry == phrase.text or any(map(is_filler, entry.split())):
                continue
            # To add is at times to attach, but it says nothing of attachments.
            if is_plain_verb(phrase) and not is_chinese(entry) and entry not in PLAIN_VERBS:
                continue
            weight = SYNONYM if is_chinese(entry) == is_chinese(phrase.text) else 1.0
            weight *= 1 if entry in usual else UNUSUAL
            weight *= 1 if phrase.text in usual or len(phrase.senses) == 1 else SIDE_SENSE
            weight *= LONE_CHARACTER if is_lone_character(phrase.text) else 1
            yield Wording(entry, tuple(each for each in terms(entry) if not is_lone_character(each)), weight)
