import asyncio
import threading

import pytest

from support.upstream import Answer
from support.waiting import soon

SAYS = """
    if args:
        await self.session.get(args["url"])
    return Result(summary={word!r})
"""


def says(reach, word):
    async def probe():
        return (await reach.call("probe")).summary == word

    return soon(probe)


@pytest.mark.parametrize("trusted", [False, True])
async def test_a_call_in_flight_ends_on_its_code_and_a_bad_edit_changes_nothing(
    open_reach, connector, upstream, caplog, trusted
):
    upstream.answer("slow", Answer({}, after=(release := threading.Event())))
    entry = connector(SAYS.format(word="one"), timeout=60)
    reach = await open_reach({**entry, "trusted": trusted, "allowed_domains": [upstream.url]})
    slow = asyncio.create_task(reach.call("probe", {"url": f"{upstream.url}/slow"}))
    await soon(lambda: upstream.received)
    connector(SAYS.format(word="two"), timeout=60)
    await says(reach, "two")
    release.set()
    assert (await slow).summary == "one" and len(upstream.received) == 1
    connector("return (")
    await soon(lambda: "SyntaxError" in caplog.text)
    assert (await reach.call("probe")).summary == "two"


async def test_a_yes_does_not_run_code_that_changed_since_the_question(open_reach, connector, upstream):
    entry = connector(SAYS.format(word="one"), idempotent=False)
    reach = await open_reach({**entry, "allowed_domains": [upstream.url]})
    action = await reach.call("probe", {"url": upstream.url})
    connector(SAYS.format(word="two"), idempotent=False, description="Edited.")
    await soon(lambda: "Edited." in str(reach.tools()))
    action = await reach.decide(action.action_id, approve=True)
    assert (action.status, action.error["code"], upstream.received) == ("error", "tool_changed", [])
