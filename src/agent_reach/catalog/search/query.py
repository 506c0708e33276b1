"""A request as search reads it: its words, what else each could be called, and what it wants done."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from agent_reach.catalog.search.effects import Effect, is_plain_verb, wanted_effect
from agent_reach.catalog.search.glossary import Phrase, phrases
from agent_reach.catalog.search.words import is_chinese, is_filler, is_lone_character, terms

#: How much a word of the glossary counts, against the word that was written.
SYNONYM = 0.6
TRANSLATION = 1.0
#: The share left to a translation that is not the usual one, and to one of a lone character.
UNUSUAL = 0.8
LONE_CHARACTER = 0.7
SIDE_SENSE = 0.85
#: The words in a request that is surely short, and in one that is surely long.
SHORT = 10
LONG = 24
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
    is_subject: bool


@dataclass(frozen=True, slots=True)
class Query:
    """A request, or one clause of it."""

    text: str
    concepts: tuple[Concept, ...]
    effect: Effect
    #: The request in the catalogue's English words, without the names and numbers that it carries.
    english: str

    def weighted_terms(self) -> dict[str, float]:
        """Every term that it asks for, in any wording, and how surely."""
        wordings = sorted(
            (each for concept in self.concepts for each in concept.wordings), key=lambda each: each.weight
        )
        reworded = {term: min(each.weight / UNUSUAL, 1) for each in wordings for term in each.terms}
        return reworded | dict.fromkeys(terms(self.text), 1.0)

    @property
    def subjects(self) -> list[Concept]:
        """Its concepts, less the small words and the plain verbs such as get and create."""
        return [each for each in self.concepts if each.is_subject]

    @property
    def brevity(self) -> float:
        """1 for a short command, down to 0 for a message of many words, whose verbs and nouns are mostly background."""
        length = sum(
            len(each.text) / 2 if is_chinese(each.text) else each.text.count(" ") + 1 for each in self.concepts
        )
        return min(max((LONG - length) / (LONG - SHORT), 0), 1)


def read_query(text: str, holders: Callable[[Terms], int]) -> Query:
    """`holders` counts the tools that hold all of some terms."""
    concepts = []
    for phrase in {each.text: each for each in phrases(text)}.values():
        wordings = tuple(each for each in _wordings(phrase) if holders(each.terms))
        own = tuple(terms(phrase.text))
        concepts.append(Concept(phrase.text, own, wordings, bool(own) and not is_plain_verb(phrase)))
    english = dict.fromkeys(filter(None, (_in_english(each, holders) for each in concepts)))
    return Query(text, tuple(concepts), wanted_effect(text), " ".join(english))


def _wordings(phrase: Phrase) -> Iterator[Wording]:
    chinese = is_chinese(phrase.text)
    trust = LONE_CHARACTER if is_lone_character(phrase.text) else 1
    for sense in phrase.senses:
        is_side_sense = len(phrase.senses) > 1 and phrase.text not in (sense.english[0], sense.chinese[0])
        for entries, translates in ((sense.english, chinese), (sense.chinese, not chinese)):
            for place, entry in enumerate(entries):
                weight = (TRANSLATION if translates else SYNONYM) * (UNUSUAL if place else 1) * trust
                weight *= SIDE_SENSE if is_side_sense else 1
                # Without its small words, a phrase such as "log in" would mean something else.
                if entry != phrase.text and not any(map(is_filler, entry.split())):
                    yield Wording(entry, tuple(each for each in terms(entry) if not is_lone_character(each)), weight)


def _in_english(concept: Concept, holders: Callable[[Terms], int]) -> str:
    if not is_chinese(concept.text) and not concept.text.isdigit() and holders(concept.terms):
        return concept.text
    english = [each for each in concept.wordings if not is_chinese(each.text)]
    return max(english, key=lambda each: each.weight * holders(each.terms) ** 0.1).text if english else ""
