"""A key that is the whole of `Authorization` gets the prefix that its API turns out to need."""

import pytest

from support.upstream import Answer

KEY = "key-of-the-shop"


@pytest.fixture
def sent(upstream, open_reach):
    """Makes two calls, and gives their statuses and the headers that went out."""

    async def run(answer, header=KEY, find_prefix=True):
        tool = upstream.tool("look", execution={"credential": "shop"})
        upstream.answer("look", lambda request: answer(request.headers["Authorization"]))
        credential = {"headers": {"authorization": header}, "find_prefix": find_prefix}
        reach = await open_reach(tool, credentials={"shop": credential})
        statuses = [(await reach.call("look")).status for _ in range(2)]
        return statuses, [each.headers["Authorization"] for each in upstream.received]

    return run


@pytest.mark.parametrize(
    ("challenge", "prefix"), [("", "Bearer"), ('Basic realm="Token"', "Bearer"), ('Basic realm="x", Token', "Token")]
)
async def test_a_prefix_that_is_accepted_stays(sent, challenge, prefix):
    wanted = f"{prefix} {KEY}"
    refusal = Answer({}, 401, headers={"WWW-Authenticate": challenge})
    assert await sent(lambda header: {} if header == wanted else refusal) == (["ok", "ok"], [KEY, wanted, wanted])


@pytest.mark.parametrize("status", [401, 404])
async def test_one_that_is_not_is_dropped(sent, status):
    _, headers = await sent(lambda header: Answer({}, 401 if header == KEY else status))
    assert headers == [KEY, f"Bearer {KEY}"] * 2


@pytest.mark.parametrize(("header", "status"), [(KEY, 200), (KEY, 403), (f"SSWS {KEY}", 401)])
async def test_otherwise_it_is_sent_once_as_it_is(sent, header, status):
    assert (await sent(lambda _: Answer({}, status), header))[1] == [header, header]


async def test_a_header_that_the_user_wrote_is_sent_as_written(sent):
    assert await sent(lambda _: Answer({}, 401), find_prefix=False) == (["error", "error"], [KEY, KEY])
