"""Idempotency keys and duplicates: finding the earlier call that a new one duplicates."""

import time
from dataclasses import dataclass, replace
from typing import Literal

from sqlalchemy import exists, or_, select

from agent_reach.core.action import Action
from agent_reach.store import rows
from agent_reach.store.cursor import Attempt, Cursor, Row, insert_into, insert_unless, param
from agent_reach.store.tables import actions, keys

_BY_KEY = select(keys.c.request, keys.c.borrowed, actions.c.body).where(
    keys.c.id == param("key"), actions.c.id == keys.c.action_id
)
_HOLDS_SAMENESS = (actions.c.sameness == param("sameness"), actions.c.holds_until > param("now"))
_BY_SAMENESS = select(actions.c.id, actions.c.status, actions.c.body).where(*_HOLDS_SAMENESS)
_TAKE_KEY = insert_into(keys)
_SIGNS = (
    exists().where(keys.c.id == param("key")),
    exists().where(*_HOLDS_SAMENESS),
)
_ANY_SIGN = select(or_(*_SIGNS))
_INSERT_IF_UNCLAIMED = insert_unless(actions, rows.IS_STORED, *_SIGNS)


@dataclass(frozen=True, slots=True)
class Claim:
    """The hashes by which a new call is matched with an earlier one."""

    #: Of the caller, the tool and the arguments. A key that comes again must come with the same one.
    request: str
    #: Of the caller's idempotency key, if they gave one.
    key: str | None
    #: Of what equal writes share: the arguments, or the tool's `duplicate.key`. None for a read.
    sameness: str | None
    #: Whether the same write counts as a duplicate while it is still being sent.
    while_running: bool
    #: The ids of equal writes whose `sameness` differs, since `duplicate.key` was edited. They count while open.
    also_duplicates: tuple[str, ...] = ()
    #: The key that it takes in place of `key`, if another request has that one.
    spare_key: str | None = None

    @property
    def is_plain(self) -> bool:
        """Whether only its own key and sameness can lead to an earlier call."""
        return not (self.spare_key or self.also_duplicates)


NO_CLAIM = Claim("", None, None, while_running=False)


@dataclass(frozen=True, slots=True)
class EarlierCall:
    """A stored call that matches a claim."""

    action: Action
    #: `replayed`: the same key and request. `duplicate`: the same write. `key_reused`: that key, another request.
    kind: Literal["replayed", "duplicate", "key_reused"]


def may_have_earlier(cursor: Cursor, claim: Claim) -> bool:
    """False if `claim_or_find` would surely find nothing."""
    return not claim.is_plain or bool(
        cursor.first(_ANY_SIGN, key=claim.key, sameness=claim.sameness, now=time.time())[0]
    )


def insert_if_unclaimed(claim: Claim, row: Row, cursor: Cursor) -> Attempt:
    """Stores a call and its key, unless any call has that key or sameness. The claim must be plain."""
    _lock(cursor, claim)
    values = {**row, "action": row["id"], "key": claim.key, "now": time.time()}
    key = [(_TAKE_KEY, _key_row(claim, row["id"], is_borrowed=False))] if claim.key else []
    return cursor.attempt(_INSERT_IF_UNCLAIMED, values, key, row["record"])


def claim_or_find(cursor: Cursor, claim: Claim, action_id: str | None) -> EarlierCall | None:
    """Gives the earlier call if there is one. Otherwise the idempotency key, if any, goes to `action_id`.

    A key whose call met a duplicate is tied to that action, so that retrying it later cannot write again.
    """
    _lock(cursor, claim)
    claim = _with_key_chosen(cursor, claim)
    earlier = _find_earlier(cursor, claim)
    holder = earlier.action.action_id if earlier else action_id
    if claim.key and holder and (earlier is None or earlier.kind == "duplicate"):
        cursor.put(_TAKE_KEY, _key_row(claim, holder, is_borrowed=earlier is not None))
    return earlier


def _find_earlier(cursor: Cursor, claim: Claim) -> EarlierCall | None:
    if claim.key and (found := cursor.first(_BY_KEY, key=claim.key)):
        request, borrowed, body = found
        action = rows.load(body)
        if _key_is_still_taken(action, borrowed):
            if request != claim.request:
                return EarlierCall(action, "key_reused")
            return EarlierCall(action, "duplicate" if borrowed else "replayed")
    if claim.sameness:
        for _, status, body in sorted(cursor.all(_BY_SAMENESS, sameness=claim.sameness, now=time.time())):
            if status != "running" or claim.while_running:
                return EarlierCall(rows.load(body), "duplicate")
    for action_id in claim.also_duplicates:
        found = cursor.first(rows.BODY, action=action_id)
        if found and (action := rows.load(found[0])).is_open and (action.status != "running" or claim.while_running):
            return EarlierCall(action, "duplicate")
    return None


def _lock(cursor: Cursor, claim: Claim) -> None:
    """Keeps out every other call that could be found by this claim, or find it."""
    if hashes := [each for each in (claim.key, claim.spare_key, claim.sameness) if each]:
        cursor.lock("claim", *hashes)


def _key_row(claim: Claim, holder: str, *, is_borrowed: bool) -> Row:
    return {"id": claim.key, "request": claim.request, "action_id": holder, "borrowed": int(is_borrowed)}


def _with_key_chosen(cursor: Cursor, claim: Claim) -> Claim:
    """A request that has taken its spare key keeps to it, even once the other is free again."""
    if claim.spare_key is None:
        return claim
    holder = cursor.first(_BY_KEY, key=claim.key)
    needs_spare = (holder and holder[0] != claim.request) or cursor.first(_BY_KEY, key=claim.spare_key)
    return replace(claim, key=claim.spare_key if needs_spare else claim.key, spare_key=None)


def _key_is_still_taken(action: Action, borrowed: int) -> bool:
    """A key is taken while its call is open or `ok`. A failed call keeps it if it was sent or put to a person.

    A `borrowed` key came with a duplicate of the call, and is free again once that call has failed.
    """
    if action.is_open or action.status == "ok":
        return True
    is_to_be_called_again = action.status == "busy" or action.needs_connection
    return not (borrowed or is_to_be_called_again) and (action.sent or action.escalated)
