"""Masks secrets in text that comes in pieces."""

from agent_reach.credentials.secrets import Secrets

_VISIBLE_ASCII = "".join(map(chr, range(ord("!"), ord("~") + 1)))


class MaskedText:
    """Gives out what `Secrets.text` would make of the whole text, as early as no later piece can change it.

    It holds back the unfinished word, in which any encoding of a secret could be, and any words that begin a secret.
    """

    def __init__(self, secrets: Secrets) -> None:
        self._secrets = secrets
        self._beginnings = secrets.beginnings()
        self._held = ""

    def add(self, piece: str) -> str:
        text = self._held + piece
        ready = text.rstrip(_VISIBLE_ASCII) if piece.strip(_VISIBLE_ASCII) else ""
        while starts := [found.start() for each in self._beginnings if (found := each.search(ready))]:
            ready = ready[: min(starts)].rstrip(_VISIBLE_ASCII)
        self._held = text[len(ready) :]
        return self._secrets.text(ready)

    def end(self) -> str:
        held = self._held
        self._held = ""
        return self._secrets.text(held)
