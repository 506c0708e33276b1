"""The gateway's own sentences, in English and Chinese. A summary says what happened, then what to do.

They are one table, kept as one module a topic, each with `SENTENCES = {key: (English, Chinese)}`.
"""

from importlib import import_module
from pkgutil import iter_modules
from typing import Literal

Language = Literal["en", "zh"]

_TOPICS = [import_module(f"{__name__}.{module.name}").SENTENCES for module in iter_modules(__path__)]
SENTENCES: dict[str, tuple[str, str]] = {key: pair for topic in _TOPICS for key, pair in topic.items()}
assert len(SENTENCES) == sum(map(len, _TOPICS)), "two topics use one key"


class Translator:
    """Looks up a sentence by its key, in one language, and fills in its values: `say("expired")`."""

    def __init__(self, language: Language = "en") -> None:
        self.language = language
        self._column = 1 if language == "zh" else 0

    def __call__(self, key: str, /, **values: object) -> str:
        return SENTENCES[key][self._column].format(**values)
