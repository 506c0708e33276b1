"""What is tried again, and what the tries add up to."""

import pytest

from support.upstream import HANG_UP, Answer

OK = Answer({})
BROKEN = Answer({}, 500)
REFUSED = Answer({}, 422)
BUSY = Answer({}, 429)
READ = {"method": "GET"}
WITH_HEADER = {"execution": {"idempotency_header": "Idempotency-Key"}}


@pytest.mark.parametrize(
    ("keys", "answers", "status", "tries"),
    [
        (READ, [BROKEN, HANG_UP, OK], "ok", 3),
        (READ, [BROKEN], "error", 3),
        (READ, [REFUSED, OK], "error", 1),
        (READ, [BUSY, OK], "busy", 1),
        ({**READ, "execution": {"retry_policy": {"max_attempts": 5, "backoff_ms": 0}}}, [BROKEN], "error", 5),
        ({}, [HANG_UP, OK], "unknown", 1),
        ({}, [BROKEN, OK], "unknown", 1),
        ({"method": "PUT"}, [HANG_UP, OK], "unknown", 1),
        ({"execution": {"retry_policy": {"max_attempts": 5}}}, [HANG_UP, OK], "unknown", 1),
        ({"idempotent": True}, [HANG_UP, OK], "ok", 2),
        (WITH_HEADER, [HANG_UP], "unknown", 3),
        (WITH_HEADER, [HANG_UP, REFUSED], "unknown", 2),
        (WITH_HEADER, [HANG_UP, BUSY], "unknown", 2),
        (WITH_HEADER, [REFUSED, OK], "error", 1),
    ],
)
async def test_only_what_is_safe_is_tried_again(open_reach, upstream, keys, answers, status, tries):
    reach = await open_reach(upstream.write("act", *answers, gate="none", **keys))
    action = await reach.call("act")
    assert (action.status, len(upstream.received)) == (status, tries)
    assert (await reach.get(action.action_id)).status == status


async def test_every_try_carries_the_action_id(open_reach, upstream):
    reach = await open_reach(upstream.write("act", HANG_UP, BROKEN, OK, gate="none", **WITH_HEADER))
    action = await reach.call("act")
    assert [request.headers["Idempotency-Key"] for request in upstream.received] == [action.action_id] * 3
