import pytest

from agent_reach import BadRequest, ConfigError, Reach, ReachError
from support.upstream import schema


async def test_it_works_only_while_open_and_can_be_opened_again(tmp_path, monkeypatch, upstream):
    monkeypatch.chdir(tmp_path)
    reach = Reach(registry=[upstream.tool("stock", {"left": 3})], semantic_router={"enabled": False})
    with pytest.raises(ReachError, match="async with"):
        await reach.call("stock")
    async with reach:
        action = await reach.call("stock")
    async with reach:
        assert await reach.raw(action.action_id, "left") == 3


def test_a_misspelt_setting_is_named():
    with pytest.raises(ConfigError, match="langauge"):
        Reach(langauge="zh")


async def test_the_programs_arguments_are_left_as_they_were(open_reach, upstream):
    reach = await open_reach(upstream.tool("stock", args=schema(n="integer"), bind={"shop": "east"}))
    args = {"n": 1}
    assert (await reach.call("stock", args)).args == {"n": 1, "shop": "east"}
    assert args == {"n": 1}


async def test_a_programs_mistake_is_an_exception(open_reach, upstream):
    reach = await open_reach(upstream.write("pay"))
    action = await reach.call("pay")
    with pytest.raises(BadRequest):
        await reach.decide(action.action_id, approve="no")
    with pytest.raises(BadRequest, match="pending"):
        await reach.calls("waiting")
    assert upstream.received == []
