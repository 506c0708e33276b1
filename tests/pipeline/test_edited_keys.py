"""An open write holds back its duplicate, whatever has become of `duplicate.key` since."""

import sqlite3
from contextlib import closing
from decimal import Decimal

import pytest

from agent_reach import Reach
from support.people import FOR_MEI, write_config
from support.upstream import HANG_UP, schema

BY_ORDER = "{{ args.order }}"
BY_AMOUNT = "{{ args.order }} for {{ args.yuan }}"
FIRST = {"order": "SO1", "yuan": 10, "note": "late", "password": "k3Qz81-canary"}


@pytest.mark.parametrize(
    ("before", "after", "changes", "is_held"),
    [
        (BY_ORDER, BY_AMOUNT, {}, True),
        (BY_ORDER, None, {}, True),
        (None, BY_ORDER, {}, True),
        (None, BY_ORDER, {"note": "reworded"}, True),
        (BY_ORDER, BY_AMOUNT, {"yuan": 20}, False),
    ],
)
async def test_an_unknown_write_after_an_edit(tmp_path, upstream, store, before, after, changes, is_held):
    async def call(key, args):
        fields = schema(order="string", yuan="number", note="string", password="string")
        tool = upstream.write("refund", HANG_UP, args=fields, gate="none", duplicate={"key": key})
        async with Reach.from_config(write_config(tmp_path, [tool], store=store)) as reach:
            return await reach.call("refund", args, **FOR_MEI)

    lost = await call(before, FIRST)
    again = await call(after, {**FIRST, **changes})
    assert (again.action_id == lost.action_id, len(upstream.received)) == (is_held, 1 if is_held else 2)


@pytest.mark.parametrize(("yuan", "is_held"), [("12345678901234567.89", True), ("12345678901234000.89", False)])
async def test_an_unknown_write_that_was_stored_rounded(tmp_path, upstream, yuan, is_held):
    config = write_config(tmp_path, [upstream.write("refund", HANG_UP, args=schema(yuan="number"), gate="none")])
    async with Reach.from_config(config) as reach:
        lost = await reach.call("refund", {"yuan": float("12345678901234567.89")})
    with closing(sqlite3.connect(tmp_path / ".reach" / "reach.db")) as store, store:
        store.execute("update actions set body = json_remove(body, '$.duplicate_rule')")
    async with Reach.from_config(config) as reach:
        again = await reach.call("refund", {"yuan": Decimal(yuan)})
    assert (again.action_id == lost.action_id) == is_held
