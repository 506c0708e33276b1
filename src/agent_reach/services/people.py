"""Disables and enables people, and issues and revokes tokens."""

import secrets
import time
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any, Literal

from agent_reach.auth import rights
from agent_reach.auth.authenticator import ISSUED_PREFIX
from agent_reach.auth.directory import Directory, digest_of
from agent_reach.core.action import timestamp
from agent_reach.core.call import check_label
from agent_reach.core.caller import OWNER, Caller
from agent_reach.core.errors import BadRequest, Conflict, Forbidden, NotFound
from agent_reach.core.task import Steer
from agent_reach.pipeline import outcome, record
from agent_reach.pipeline.context import Stop
from agent_reach.pipeline.resume import resume
from agent_reach.pipeline.runtime import Runtime
from agent_reach.services.connections import Connections
from agent_reach.store import steering, transitions
from agent_reach.store.people import IssuedToken, PeopleStore
from agent_reach.store.tasks import TaskStore


@dataclass(frozen=True, slots=True)
class UserStanding:
    """A listed or signed-in user, as an admin sees them."""

    name: str
    state: Literal["active", "disabled", "refused"]
    roles: tuple[str, ...]
    is_listed: bool
    signed_in_at: float | None

    def details(self) -> dict[str, Any]:
        signed_in_at = timestamp(self.signed_in_at) if self.signed_in_at else None
        about = {"state": self.state, "roles": self.roles, "listed": self.is_listed, "signed_in_at": signed_in_at}
        return {"name": self.name, **about}


class PeopleAdmin:
    """What an admin, or the owner, does about people and their tokens. Every change is audited."""

    def __init__(self, runtime: Runtime, connections: Connections) -> None:
        self._runtime = runtime
        self._connections = connections
        self._store = PeopleStore(runtime.journal.database)

    async def tick(self) -> None:
        """Hears of other nodes' changes. A call may have begun to wait before its node heard, so each looks again."""
        people = self._runtime.snapshot.directory.people
        await people.sync()
        if any(person.disabled for person in people.by_name.values()):
            await self._end_what_they_have()

    async def users(self, admin: Caller) -> list[UserStanding]:
        directory = await self._directory_for(admin)
        return [_standing(directory, name) for name in sorted(_known_names(directory))]

    async def disable(self, admin: Caller, name: str) -> tuple[str, bool]:
        """Gives the name as the gateway spells it, and whether it was known.

        An unknown name can be disabled if someone may yet come with it: from the provider, or as an external user.
        """
        directory = await self._directory_for(admin)
        name = _spelled(directory, name)
        is_known = name in _known_names(directory)
        may_come = (directory.oidc or directory.external) and not _short_for(name, _known_names(directory))
        if not (is_known or may_come):
            raise self._unknown(directory, name)
        if name == admin.user_name:
            raise Conflict(self._runtime.snapshot.say("disable_self"))
        for spelling in {name, *(person.name for person in directory.people.like(name))}:
            await self._store.disable(spelling, admin.user_name)
        await self.tick()
        return name, is_known

    async def enable(self, admin: Caller, name: str) -> str:
        directory = await self._directory_for(admin)
        name = _spelled(directory, name)
        if name not in _known_names(directory):
            raise self._unknown(directory, name)
        await self._end_what_they_have()  # in case the process that disabled them died first
        for person in directory.people.like(name):
            await self._store.enable(person.name, admin.user_name)
        await directory.people.sync()
        return name

    async def tokens(self, admin: Caller) -> list[IssuedToken]:
        """Those that are not revoked, oldest first."""
        directory = await self._directory_for(admin)
        return sorted(directory.people.tokens.values(), key=lambda token: token.created_at)

    async def issue(
        self, admin: Caller, user: str | None, agent: str | None, lifetime_s: float | None
    ) -> tuple[str, IssuedToken]:
        """Gives the token's value, which is kept nowhere."""
        directory = await self._directory_for(admin)
        say = self._runtime.snapshot.say
        if (user is None) == (agent is None):
            raise BadRequest(say("token_for_whom"))
        if user is not None:
            user = _spelled(directory, user)
            if user not in _known_names(directory):
                raise self._unknown(directory, user, say("token_for_stranger"))
        directory.caller(user, agent)
        value = ISSUED_PREFIX + secrets.token_hex(24)
        now = time.time()
        expires_at = None if lifetime_s is None else now + lifetime_s
        token = IssuedToken(f"tok_{secrets.token_hex(6)}", digest_of(value.encode()), user, agent, now, expires_at)
        await self._store.add_token(token, admin.user_name)
        return value, token

    async def revoke(self, admin: Caller, token_id: str) -> None:
        directory = await self._directory_for(admin)
        check_label("id", token_id)
        if not await self._store.revoke_token(token_id, admin.user_name):
            raise NotFound(self._runtime.snapshot.say("no_such_token"))
        await directory.people.sync()

    async def _directory_for(self, admin: Caller) -> Directory:
        snapshot = self._runtime.snapshot
        rights.require_admin(admin, snapshot.say("people_admins_only"))
        await snapshot.directory.people.sync()
        return snapshot.directory

    def _unknown(self, directory: Directory, name: str, advice: str = "") -> NotFound:
        say = self._runtime.snapshot.say
        close = [say("meant_user", name=each) for each in close_names(name, _known_names(directory))]
        return NotFound(say("and").join(filter(None, [say("no_such_user", name=name), advice, *close])))

    async def _end_what_they_have(self) -> None:
        """Denies disabled people's pending calls, cancels their tasks, and once those have ended, their connections."""
        runtime = self._runtime
        for task_id, name in await TaskStore(runtime.journal).open_of_disabled():
            cancel = Steer(action="cancel", by="gateway", note=runtime.snapshot.say("task_user_disabled", name=name))
            await steering.cancel(runtime.journal.database, task_id, OWNER, cancel)
        for action in await runtime.records.pending_of_disabled():
            if action.task_id or action.reference:  # the first follows its task, and the second undoes a step
                continue
            context = resume(runtime, action)
            why = runtime.snapshot.say("ended_by_disabling", name=action.user)
            outcome.stop(context, Stop("denied", why, stage="permission"))
            with suppress(Conflict):
                await record.commit_decision(context, transitions.REFUSE)
        await self._connections.disconnect_the_disabled()


def close_names(name: str, known: Collection[str]) -> list[str]:
    """The name that was probably meant, if any. Addresses are compared without the domain, which they all share."""
    by_mailbox = {each.partition("@")[0]: each for each in sorted(known)}
    close = [by_mailbox[each] for each in get_close_matches(name.partition("@")[0], by_mailbox, n=1)]
    return _short_for(name, known)[:1] or close


def _short_for(name: str, known: Collection[str]) -> list[str]:
    """The known names that this one is, but for its case or a missing domain."""
    return sorted(each for each in known if name.casefold() in (each.casefold(), each.partition("@")[0].casefold()))


def _known_names(directory: Directory) -> set[str]:
    people = directory.people.by_name
    stored = (name for name in people if people[name].disabled or directory.latest_sign_in(name))
    return set(map(directory.spelled, (*directory.users, *stored)))


def _spelled(directory: Directory, name: str) -> str:
    name = name.strip()
    check_label("name", name or 0, 200)
    is_by_email = directory.oidc is not None and directory.oidc.claims.by_email and "@" in name
    return directory.name_for_email(name) if is_by_email else name


def _standing(directory: Directory, name: str) -> UserStanding:
    profile = directory.latest_sign_in(name)
    about = (directory.entry_of(name) is not None, profile.issued_at if profile else None)
    try:
        return UserStanding(name, "active", directory.user(name).roles, *about)
    except Forbidden:
        return UserStanding(name, "disabled" if directory.people.is_disabled(name) else "refused", (), *about)
