import pytest

from support.people import FOR_MEI
from support.upstream import HANG_UP, schema
from support.waiting import soon


@pytest.fixture
def tools(upstream):
    def page(request):
        number = int(request.query["page"][0])
        return {"rows": [{"n": number, "note": "filler"}] * 3, "has_more": number < 4}

    numbered = {"args": schema(n="integer")}
    return [
        upstream.tool("page", page, args=schema(page="integer")),
        upstream.write("note", {"id": "N1"}, gate="none", **numbered),
        upstream.write("order", {"id": "ORD1"}, **numbered),
        upstream.write("lost", HANG_UP, gate="none", **numbered),
    ]


@pytest.fixture
async def reach(open_reach, tools):
    return await open_reach(*tools)


@pytest.fixture
def run():
    """`await run(reach, code)` gives the call of `reach_run`."""
    return lambda reach, code, **who: reach.call("reach_run", {"code": code}, **who or FOR_MEI)


@pytest.fixture
def ended():
    async def wait(reach, script):
        async def probe():
            now = await reach.get(script.action_id, **FOR_MEI)
            return not now.is_open and now

        return await soon(probe, 60)

    return wait
