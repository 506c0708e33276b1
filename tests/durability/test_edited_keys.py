"""An open write holds back its repeat, whatever has become of `duplicate.key` since."""

import pytest

from agent_reach import Reach
from support.people import FOR_MEI, write_config
from support.upstream import HANG_UP, schema

BY_ORDER, BY_AMOUNT = "{{ args.order }}", "{{ args.order }} for {{ args.yuan }}"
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
