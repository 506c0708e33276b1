import pytest

from agent_reach.core.hosts import HostPattern
from support.people import FOR_MEI
from support.upstream import schema


async def test_versions_and_aliases(open_reach, upstream):
    reach = await open_reach(
        *[upstream.tool("stock", version=v, aliases=["left"]) for v in ("1.9.0", "1.10.0", "1.10.0-rc1")]
    )
    found = [(await reach.call(name, {})).version for name in ("stock", "stock@1.9.0", "left", "left@1.9.0")]
    assert found == ["1.10.0", "1.9.0", "1.10.0", "1.9.0"]


@pytest.mark.parametrize(("level", "status"), [(0, "ok"), (1, "ok"), (2, "pending"), (3, "pending"), (4, "denied")])
async def test_the_other_spellings(open_reach, upstream, level, status):
    tool = upstream.write("save", danger_level=level, parameters=schema(n="integer"), execution={"timeout_ms": 5000})
    del tool["input_schema"]
    action = await (await open_reach(tool)).call("save", {"n": "1"}, **FOR_MEI)
    assert (action.status, "approver" in action.summary) == (status, level == 3)


@pytest.mark.parametrize(
    ("pattern", "host", "matches"),
    [
        ("Shop.Example", "shop.example.", True),
        ("shop.example", "a.shop.example", False),
        ("*.shop.example", "a.shop.example", True),
        ("*.shop.example", "myshop.example", False),
        ("shop.example:8443", "shop.example", False),
        ("http://shop.example", "shop.example", False),
        ("10.0.0.0/8", "10.1.2.3", True),
        ("10.0.0.0/8", "10.shop.example", False),
        ("[::1]:443", "::1", True),
    ],
)
def test_hosts(pattern, host, matches):
    assert HostPattern.parse(pattern).matches("https", host, 443) is matches
