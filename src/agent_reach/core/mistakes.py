"""A mistake in a declaration, kept apart from its wording so that a form can mark the field, in either language."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from difflib import get_close_matches

from agent_reach.core.messages import Translator


@dataclass(frozen=True, slots=True)
class Mistake:
    """What is wrong with one key of a declaration."""

    #: The keys that lead to it, such as `("execution", "endpoint")`.
    path: tuple[str, ...]
    #: In `core/messages/declarations.py`.
    sentence: str
    #: One that is `Alternatives` is translated too.
    values: Mapping[str, object] = field(default_factory=dict)
    #: The name that was probably meant.
    meant: str | None = None

    def told(self, say: Translator) -> str:
        """Without its path."""
        values = {
            name: each.told(say) if isinstance(each, Alternatives) else each for name, each in self.values.items()
        }
        return say(self.sentence, **values) + (say("key_meant", name=self.meant) if self.meant else "")

    def under(self, *keys: str) -> "Mistake":
        return replace(self, path=(*keys, *self.path))

    def __str__(self) -> str:
        return ": ".join(filter(None, [".".join(self.path), self.told(Translator())]))


@dataclass(frozen=True, slots=True)
class Alternatives:
    """Words joined by "or" in a mistake's sentence, such as the types that a value could have, each by its key."""

    keys: tuple[str, ...]

    def told(self, say: Translator) -> str:
        return say("or").join(map(say, self.keys))


def closest(word: str, choices: Iterable[str]) -> str | None:
    return next(iter(get_close_matches(word, list(choices), n=1)), None)
