"""Idempotency keys and duplicates: finding the earlier call that a new one duplicates."""

import time
from dataclasses import dataclass, replace
from typing import Literal

from sqlalchemy import select

from agent_reach.core.action import Action
from agent_reach.store import rows
from agent_reach.store.cursor import Cursor, insert_into, param
from agent_reach.store.tables import actions, keys

_BY_KEY = select(keys.c.request, keys.c.borrowed, actions.c.body).where(
    keys.c.id == param("key"), actions.c.id == keys.c.action_id
)
_BY_SAMENESS = select(actions.c.id, actions.c.status, actions.c.body).where(
    actions.c.sameness == param("sameness"), actions.c.holds_until > param("now")
)
_FREE_KEY = keys.delete().where(keys.c.id == param("key"))
_TAKE_KEY = insert_into(keys)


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


NO_CLAIM = Claim("", None, None, while_running=False)


@dataclass(frozen=True, slots=True)
class EarlierCall:
    """A stored call that matches a claim."""

    action: Action
    #: `replayed`: the same key and request. `duplicate`: the same write. `key_reused`: that key, another request.
    kind: Literal["replayed", "duplicate", "key_reused"]


def find_earlier(cursor: Cursor, claim: Claim) -> EarlierCall | None:
    claim = _with_key_chosen(cursor, claim)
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


def claim_or_find(cursor: Cursor, claim: Claim, action_id: str | None) -> EarlierCall | None:
    """Gives the earlier call if there is one. Otherwise the idempotency key, if any, goes to `action_id`.

    A key whose call met a duplicate is tied to that action, so that retrying it later cannot write again.
    """
    claim = _with_key_chosen(cursor, claim)
    earlier = find_earlier(cursor, claim)
    holder = earlier.action.action_id if earlier else action_id
    if claim.key and holder and (earlier is None or earlier.kind == "duplicate"):
        cursor.run(_FREE_KEY, key=claim.key)
        cursor.run(_TAKE_KEY, id=claim.key, request=claim.request, action_id=holder, borrowed=int(earlier is not None))
    return earlier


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
