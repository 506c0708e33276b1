"""Who is calling. Every door that takes a token or a cookie asks here."""

from collections.abc import Callable

from agent_reach.auth.directory import Directory
from agent_reach.core.caller import Caller, User
from agent_reach.store.database import Database
from agent_reach.store.sign_ins import SignIns


class Authenticator:
    """Turns a bearer token or a console cookie into a Caller, using the current configuration's users and agents.

    Every method is async, so that a door need not know which of them asks the store.
    """

    def __init__(self, directory: Callable[[], Directory], database: Database) -> None:
        self._directory = directory
        self._sign_ins = SignIns(database)

    async def by_token(self, token: bytes, named_user: str | None = None) -> Caller | None:
        """The token's holder, acting for `named_user` if that is allowed (else Forbidden). None for a wrong token."""
        return self._directory().holder_of(token, named_user)

    async def by_cookie(self, cookie: str) -> Caller | None:
        """None once the sign-in has ended, or its user's token has changed."""
        user = await self._sign_ins.holder(cookie, self._directory().users)
        return Caller(user) if user else None

    async def sign_in(self, user: User) -> str:
        """Gives the cookie's value."""
        return await self._sign_ins.begin(user)

    async def sign_out(self, cookie: str) -> None:
        await self._sign_ins.end(cookie)
