"""The `people` and `issued_tokens` tables. Each change takes the next revision, by which other nodes find it."""

import time
from dataclasses import asdict, dataclass, replace
from typing import NamedTuple

from sqlalchemy import BigInteger, Text, cast, select

from agent_reach.core.action import timestamp
from agent_reach.core.jsontext import decode, dumps
from agent_reach.store import chain
from agent_reach.store.cursor import Cursor, insert_into, param
from agent_reach.store.database import Database
from agent_reach.store.tables import access_tokens, connections, facts, issued_tokens, people, sign_ins

_COUNTER = facts.c.name == "people"
_REVISION = select(facts.c.value).where(_COUNTER)
_LATEST = cast(_REVISION.scalar_subquery(), BigInteger)
_START_COUNTING = insert_into(facts)
_COUNT = facts.update().where(_COUNTER).values(value=cast(cast(facts.c.value, BigInteger) + 1, Text))

#: The names of the people who are disabled.
DISABLED = select(people.c.name).where(people.c.disabled == 1)
_PERSON = select(people).where(people.c.name == param("name"))
_CHANGED_PEOPLE = select(people).where(people.c.revision > param("seen"))
_DELETE_PERSON = people.delete().where(people.c.name == param("name"))
_INSERT_PERSON = insert_into(people).values(revision=_LATEST)
_END_SIGN_INS = sign_ins.delete().where(sign_ins.c.user_name == param("name"))
_END_ACCESS_TOKENS = access_tokens.delete().where(access_tokens.c.user_name == param("name"))
_CONNECTED = select(connections.c.credential).where(connections.c.user_name == param("name"))
_END_CONNECTIONS = connections.delete().where(connections.c.user_name == param("name"))

_UNREVOKED = select(issued_tokens).where(issued_tokens.c.revoked == 0)
_TOKEN = _UNREVOKED.where(issued_tokens.c.id == param("key"))
_TOKENS_OF = _UNREVOKED.where(issued_tokens.c.user_name == param("name"))
_CHANGED_TOKENS = select(issued_tokens).where(issued_tokens.c.revision > param("seen"))
_INSERT_TOKEN = insert_into(issued_tokens).values(revision=_LATEST)
_REVOKE = issued_tokens.update().where(issued_tokens.c.id == param("key")).values(revoked=1, revision=_LATEST)


@dataclass(frozen=True, slots=True)
class Profile:
    """What the company's provider said of a person in one token."""

    name: str
    issuer: str
    groups: tuple[str, ...]
    department: str | None
    issued_at: float

    def says_the_same(self, other: "Profile | None") -> bool:
        return other is not None and replace(other, issued_at=self.issued_at) == self

    def is_older_than(self, other: "Profile | None") -> bool:
        return other is not None and other.issuer == self.issuer and self.issued_at < other.issued_at


@dataclass(frozen=True, slots=True)
class Person:
    """A person's latest sign-in, if any, and whether they are disabled."""

    name: str
    profile: Profile | None = None
    disabled: bool = False
    disabled_at: float | None = None


@dataclass(frozen=True, slots=True)
class IssuedToken:
    """A token from `agent-reach token create`, known only by its digest."""

    id: str
    digest: str
    user_name: str | None
    agent_name: str | None
    created_at: float
    expires_at: float | None
    revoked: bool = False

    @property
    def is_live(self) -> bool:
        return not self.revoked and (self.expires_at is None or time.time() < self.expires_at)


class PeopleChanges(NamedTuple):
    """The rows that have changed since a revision."""

    revision: int
    people: list[Person]
    tokens: list[IssuedToken]


class PeopleStore:
    """Reads and changes people and issued tokens. Each change commits together with its audit record."""

    def __init__(self, database: Database) -> None:
        self._database = database

    async def changes(self, seen: int) -> PeopleChanges:
        """A store that is behind `seen` was restored from a backup, and gives all its rows."""

        def work(cursor: Cursor) -> PeopleChanges:
            revision = int((cursor.first(_REVISION) or [0])[0])
            if revision == seen:
                return PeopleChanges(revision, [], [])
            since = seen if revision > seen else 0
            changed = [_person(*row) for row in cursor.all(_CHANGED_PEOPLE, seen=since)]
            return PeopleChanges(revision, changed, [_token(row) for row in cursor.all(_CHANGED_TOKENS, seen=since)])

        return await self._database.read(work)

    async def note_sign_in(self, profile: Profile, *, may_create: bool, is_global: bool) -> None:
        """Keeps the profile unless a later one is there.

        Unless the name `is_global`, as an e-mail address is, it may be someone else's at another issuer. They get none
        of the earlier holder's tokens and accounts.
        """

        def work(cursor: Cursor) -> None:
            person = _load(cursor, profile.name)
            if profile.is_older_than(person.profile) or not (may_create or person.profile):
                return
            if person.profile and person.profile.issuer != profile.issuer and not is_global:
                _end_tokens(cursor, profile.name, None)
                _end_connections(cursor, profile.name)
            _save(cursor, replace(person, profile=profile))
            if not profile.says_the_same(person.profile):
                said = {"issuer": profile.issuer, "groups": profile.groups, "department": profile.department}
                chain.append_event(cursor, "user_profile", name=profile.name, **said)

        await self._database.write(work)

    async def note_refusal(self, **about: object) -> None:
        await self._database.write(lambda cursor: chain.append_event(cursor, "sign_in_refused", **about))

    async def disable(self, name: str, by: str | None) -> None:
        """Also ends their sign-ins to the console, and revokes the tokens that were issued to them."""

        def work(cursor: Cursor) -> None:
            person = _load(cursor, name)
            if person.disabled:
                return
            now = max(time.time(), person.profile.issued_at if person.profile else 0)  # its clock may be ahead
            _save(cursor, replace(person, disabled=True, disabled_at=now))
            chain.append_event(cursor, "user_disabled", name=name, user=by)
            _end_tokens(cursor, name, by)

        await self._database.write(work)

    async def enable(self, name: str, by: str | None) -> None:
        def work(cursor: Cursor) -> None:
            person = _load(cursor, name)
            if person.disabled:
                _save(cursor, replace(person, disabled=False))
                cursor.run(_END_SIGN_INS, name=name)  # a node may have begun one before it heard
                chain.append_event(cursor, "user_enabled", name=name, user=by)

        await self._database.write(work)

    async def add_token(self, token: IssuedToken, by: str | None) -> None:
        def work(cursor: Cursor) -> None:
            cursor.lock("person", token.user_name or "")
            _count_change(cursor)
            cursor.run(_INSERT_TOKEN, **{**asdict(token), "revoked": 0})
            expires_at = timestamp(token.expires_at) if token.expires_at else None
            chain.append_event(cursor, "token_created", **_about(token), expires_at=expires_at, user=by)

        await self._database.write(work)

    async def revoke_token(self, token_id: str, by: str | None) -> bool:
        """Whether there was such a token."""

        def work(cursor: Cursor) -> bool:
            cursor.lock("token", token_id)
            row = cursor.first(_TOKEN, key=token_id)
            if row:
                _revoke(cursor, _token(row), by)
            return row is not None

        return await self._database.write(work)


def _count_change(cursor: Cursor) -> None:
    """Takes the next revision. The counter's row is held until the commit, so revisions commit in their order."""
    cursor.insert_new(_START_COUNTING, [{"name": "people", "value": "0"}])
    cursor.run(_COUNT)


def _load(cursor: Cursor, name: str) -> Person:
    """The person, who stays so until the commit."""
    cursor.lock("person", name)
    row = cursor.first(_PERSON, name=name)
    return _person(*row) if row else Person(name)


def _person(
    name: str,
    issuer: str | None,
    member_of: str,
    department: str | None,
    signed_in_at: float,
    disabled: int,
    disabled_at: float | None,
    _revision: int,
) -> Person:
    profile = Profile(name, issuer, tuple(decode(member_of)), department, signed_in_at) if issuer else None
    return Person(name, profile, bool(disabled), disabled_at)


def _save(cursor: Cursor, person: Person) -> None:
    profile = person.profile or Profile(person.name, "", (), None, 0)
    _count_change(cursor)
    cursor.run(_DELETE_PERSON, name=person.name)
    cursor.run(
        _INSERT_PERSON,
        name=person.name,
        issuer=profile.issuer or None,
        member_of=dumps(profile.groups),
        department=profile.department,
        signed_in_at=profile.issued_at,
        disabled=int(person.disabled),
        disabled_at=person.disabled_at,
    )


def _token(row: tuple[str, str, str | None, str | None, float, float | None, int, int]) -> IssuedToken:
    return IssuedToken(*row[:6], revoked=bool(row[6]))


def _end_tokens(cursor: Cursor, name: str, by: str | None) -> None:
    cursor.run(_END_SIGN_INS, name=name)
    cursor.run(_END_ACCESS_TOKENS, name=name)
    for row in cursor.all(_TOKENS_OF, name=name):
        _revoke(cursor, _token(row), by)


def _end_connections(cursor: Cursor, name: str) -> None:
    for (credential,) in cursor.all(_CONNECTED, name=name):
        chain.append_event(cursor, "account_disconnected", credential=credential, user=name, why="other_issuer")
    cursor.run(_END_CONNECTIONS, name=name)


def _revoke(cursor: Cursor, token: IssuedToken, by: str | None) -> None:
    _count_change(cursor)
    cursor.run(_REVOKE, key=token.id)
    chain.append_event(cursor, "token_revoked", **_about(token), user=by)


def _about(token: IssuedToken) -> dict[str, str | None]:
    return {"id": token.id, "for_user": token.user_name, "for_agent": token.agent_name}
