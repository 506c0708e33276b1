"""Who is signed in to the console. The store holds only hashes, so a copy of it lets nobody in."""

import hmac
import secrets
import time
from collections.abc import Callable, Iterable

from sqlalchemy import select

from agent_reach.core.jsontext import fingerprint
from agent_reach.store import chain
from agent_reach.store.cursor import Cursor, insert_into, param
from agent_reach.store.database import Database
from agent_reach.store.tables import sign_ins

LIFETIME_S = 12 * 3600
#: One more ends that user's oldest.
MAX_PER_USER = 20

_THIS = sign_ins.c.id == param("key")
_INSERT = insert_into(sign_ins)
_DELETE = sign_ins.delete().where(_THIS)
_LIVE = select(sign_ins.c.user_name, sign_ins.c.proof).where(_THIS, sign_ins.c.expires_at > param("now"))
_OF_USER = select(sign_ins.c.id).where(sign_ins.c.user_name == param("name")).order_by(sign_ins.c.expires_at.desc())


class SignIns:
    """The console's sign-in sessions, each known by a hash of its cookie."""

    def __init__(self, database: Database) -> None:
        self._database = database

    async def begin(self, name: str, basis: str, method: str) -> str:
        """Gives the cookie's value. `basis` is the token or the issuer on which the sign-in rests."""
        cookie = secrets.token_urlsafe(32)
        row = {"id": fingerprint(cookie), "user_name": name, "proof": fingerprint(cookie, basis)}

        def work(cursor: Cursor) -> None:
            cursor.lock("person", name)
            for (key,) in cursor.all(_OF_USER, name=name)[MAX_PER_USER - 1 :]:
                cursor.run(_DELETE, key=key)
            cursor.run(_INSERT, **row, expires_at=time.time() + LIFETIME_S)
            chain.append_event(cursor, "signed_in", user=name, method=method)

        await self._database.write(work)
        return cookie

    async def holder(self, cookie: str, bases_of: Callable[[str], Iterable[str]]) -> str | None:
        """The user's name, if what they signed in with is still among `bases_of` them."""
        found = await self._database.read(lambda cursor: cursor.first(_LIVE, key=fingerprint(cookie), now=time.time()))
        if found is None:
            return None
        name, proof = found
        return name if any(hmac.compare_digest(proof, fingerprint(cookie, each)) for each in bases_of(name)) else None

    async def end(self, cookie: str) -> None:
        await self._database.write(lambda cursor: cursor.run(_DELETE, key=fingerprint(cookie)))
