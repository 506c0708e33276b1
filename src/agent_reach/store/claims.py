"""Idempotency keys and duplicates: finding the earlier call that a new one duplicates."""

import time
from dataclasses import dataclass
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
    """Hashes of what a call must not share with an earlier one."""

    request: str
    key: str | None
    sameness: str | None
    #: Whether the same write counts as a duplicate while it is still being sent.
    while_running: bool
    #: The writes that it duplicates for as long as they are open, though their `sameness` differs.
    repeats: tuple[str, ...] = ()


NO_CLAIM = Claim("", None, None, while_running=False)


@dataclass(frozen=True, slots=True)
class EarlierCall:
    """A stored call that matches a claim, and how: by its key, as the same write, or by its key alone."""

    action: Action
    kind: Literal["replayed", "duplicate", "key_reused"]


def find_earlier(cursor: Cursor, claim: Claim) -> EarlierCall | None:
    if claim.key and (found := cursor.first(_BY_KEY, key=claim.key)):
        request, borrowed, body = found
        action = rows.load(body)
        if _uses_key(action, borrowed):
            if request != claim.request:
                return EarlierCall(action, "key_reused")
            return EarlierCall(action, "duplicate" if borrowed else "replayed")
    if claim.sameness:
        for _, status, body in sorted(cursor.all(_BY_SAMENESS, sameness=claim.sameness, now=time.time())):
            if status != "running" or claim.while_running:
                return EarlierCall(rows.load(body), "duplicate")
    for action_id in claim.repeats:
        found = cursor.first(rows.BODY, action=action_id)
        if found and (action := rows.load(found[0])).is_open and (action.status != "running" or claim.while_running):
            return EarlierCall(action, "duplicate")
    return None


def claim_or_find(cursor: Cursor, claim: Claim, action_id: str | None) -> EarlierCall | None:
    """Gives the earlier call if there is one. Otherwise the idempotency key, if any, goes to `action_id`.

    A key whose call met a duplicate is tied to that action, so that retrying it later cannot write again.
    """
    earlier = find_earlier(cursor, claim)
    holder = earlier.action.action_id if earlier else action_id
    if claim.key and holder and (earlier is None or earlier.kind == "duplicate"):
        cursor.run(_FREE_KEY, key=claim.key)
        cursor.run(_TAKE_KEY, id=claim.key, request=claim.request, action_id=holder, borrowed=int(earlier is not None))
    return earlier


def _uses_key(action: Action, borrowed: int) -> bool:
    if action.is_open or action.status == "ok":
        return True
    return not borrowed and action.status != "busy" and (action.sent or action.escalated)
