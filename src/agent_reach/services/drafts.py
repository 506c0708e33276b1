"""Keeps what a person typed in a form while they sign in again, for them alone."""

import hmac
import secrets
from hashlib import sha256
from typing import TYPE_CHECKING

from agent_reach.core.caller import Caller
from agent_reach.core.jsontext import decode, encode, fingerprint
from agent_reach.pipeline.runtime import Runtime
from agent_reach.store.drafts import DraftStore

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.ciphers.aead import AESSIV

_HALF = 24


class Drafts:
    """Stores each draft under a key that only the browser gets, since a form may hold a password."""

    def __init__(self, runtime: Runtime) -> None:
        self._records = runtime.records
        self._store = DraftStore(runtime.journal.database)

    async def author_tag(self, person: Caller) -> str:
        """What each of a person's forms carries, to tell whose it is after their sign-in has ended.

        It grants nothing but leaving a draft. Its second half signs the first, so that a stranger can leave none.
        """
        pseudonym = await self._signature("author", person.user_name)
        return pseudonym + await self._signature("tag", pseudonym)

    async def keep(self, author_tag: str, fields: dict[str, str]) -> str | None:
        """Gives the draft's key, or None if the tag is nobody's."""
        signature = await self._signature("tag", author_tag[:_HALF])
        if not hmac.compare_digest(author_tag[_HALF:].encode(), signature.encode()):
            return None
        key = secrets.token_hex(24)
        await self._store.put(author_tag[:_HALF], fingerprint("draft", key), _cipher(key).encrypt(encode(fields), None))
        return key

    async def take(self, person: Caller, key: str) -> dict[str, str] | None:
        """The fields, once, if this person typed them."""
        sealed = await self._store.take(await self._signature("author", person.user_name), fingerprint("draft", key))
        return None if sealed is None else dict(decode(_cipher(key).decrypt(sealed, None)))

    async def _signature(self, purpose: str, text: str | None) -> str:
        return hmac.new(await self._records.signing_key(), encode(["draft", purpose, text]), sha256).hexdigest()[:_HALF]


def _cipher(key: str) -> "AESSIV":
    from cryptography.hazmat.primitives.ciphers.aead import AESSIV

    return AESSIV(sha256(key.encode()).digest())
