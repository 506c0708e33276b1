import pytest

from agent_reach import ReachConnector, Result
from support.upstream import schema


@pytest.mark.parametrize("status", ["ok", "error"])
async def test_a_connectors_summary_loses_what_its_reply_does(open_reach, tmp_path, status):
    class Person(ReachConnector):
        name = "person"
        idempotent = True
        stale_accept = 60
        result = {"redact": ["id_card", "grade"]}

        async def handle(self, ctx, req):
            raw = {"rows": [{"idCard": "31010119X", "grade": {"now": 7}, "room": 471}]}
            return Result(status=status, summary="身份证31010119X, grade 7, room 471", raw=raw)

    reach = await open_reach()
    reach.register(Person)
    for _ in range(2):  # the second time, from the cache
        assert "身份证***, grade ***, room 471" in (await reach.call("person")).summary
    await reach.calls()  # which puts what is only noted on disk
    assert not any(b"31010119X" in file.read_bytes() for file in (tmp_path / ".reach").glob("reach.db*"))


async def test_a_snapshot_is_not_asked_with_a_redacted_value(open_reach, upstream):
    reach = await open_reach(
        upstream.tool("look", args=schema("", pin="string", id="string")),
        upstream.write("issue", {"id": "C1", "pin": "778899"}, gate="none", snapshot="look", result={"redact": "pin"}),
    )
    await reach.call("issue")
    assert (await reach.calls())[0].args == {"id": "C1", "pin": "***"}
