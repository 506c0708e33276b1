"""What the pipeline makes of a repair's choices, and of a schema's keywords."""

import pytest

from agent_reach import ConfigError
from support.upstream import schema

MISSPELT = schema(amount={"type": "number", "maximun": 500})


async def test_a_chosen_meaning_is_told_while_a_call_waits_and_once_it_is_done(open_reach, upstream):
    args = schema(guests={"type": "array", "items": {"type": "string"}}, arrival={"type": "string", "format": "date"})
    reach = await open_reach(upstream.write("book", args=args, result={"summary": "Booked"}))
    waiting = await reach.call("book", {"guests": "Li, Wang", "arrival": "Mar 5"})
    done = await reach.decide(waiting.action_id, approve=True)
    assert done.summary.startswith("Booked")
    for summary in (waiting.summary, done.summary):
        assert f"was read as {done.args['arrival']}" in summary and "guests: " in summary


async def test_a_misspelt_keyword_stops_start_up(open_reach, upstream):
    workflow = {"input_schema": MISSPELT, "steps": [{"id": "a", "tool": "reach_status"}]}
    imported = {"mcp": {"command": ["true"]}, "overrides": {"pay": {"input_schema": MISSPELT}}}
    for tools, keys in [
        ([upstream.write("pay", args=MISSPELT)], {}),
        ([], {"workflows": {"w": workflow}}),
        ([imported], {}),
    ]:
        with pytest.raises(ConfigError, match='"maximun"; did you mean "maximum"'):
            await open_reach(*tools, **keys)


async def test_any_other_keyword_is_a_warning(open_reach, upstream, caplog):
    await open_reach(upstream.write("pay", args=schema(amount={"type": "number", "currency": "CNY", "x-owner": "a"})))
    assert 'unknown keyword "currency"' in caplog.text and "x-owner" not in caplog.text
