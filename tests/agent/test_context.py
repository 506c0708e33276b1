import pytest

from support.model import call, calls
from support.upstream import Answer, schema


@pytest.fixture
def pages(upstream):
    return upstream.tool("page", lambda r: {"text": f"p{r.query['n'][0]} " + '评"论 ' * 900}, args=schema(n="integer"))


@pytest.mark.parametrize("note", ["the notes so far", "长" * 9000, Answer({}, 400)], ids=["short", "long", "failed"])
async def test_a_note_replaces_all_but_three_rounds_every_five_calls(talk, pages, protocol, note):
    turns = [*(call("page", n=n) for n in range(11)), "done"]
    reach, model = await talk(turns, pages, protocol=protocol, note=note, max_steps=20)
    chat = await reach.chat("each page, goal 7731")
    assert chat.status == "done" and len(model.notes) == 2
    assert [len(turn.results) for turn in model.turns] == [0, 1, 2, 3, 4, 3, 4, 5, 6, 7, 3, 4]
    assert all("goal 7731" in turn.text and len(turn.text) < 12_000 for turn in model.turns)
    folded, *whole = model.turns[4].results
    assert chat.calls[0].action_id in folded and len(folded) < 250
    assert whole == [each.summary for each in chat.calls[1:4]]
    assert (note[:16] if isinstance(note, str) else chat.calls[0].action_id) in model.turns[5].text


@pytest.mark.parametrize(("limit", "width"), [(1000, 1), (3000, 1), (3000, 20), (24000, 20)])
async def test_no_request_passes_context_chars(talk, pages, protocol, limit, width):
    turn = calls(*[("page", {"n": n}) for n in range(width)])
    reach, model = await talk([turn], pages, protocol=protocol, context_chars=limit, max_steps=6)
    for goal in ("page, goal A", "page, goal B"):
        assert (await reach.chat(goal)).status == "max_steps"
        assert all(goal in turn.text for turn in model.turns[-6:])
    assert max(len(asked.text) for asked in model.turns + model.notes) <= limit
    assert limit < 3000 * width**0.5 or len(model.turns[-1].results) >= width


async def test_talk_without_calls_is_bounded_too(talk):
    reach, model = await talk(["I see"])
    for n in range(30):
        await reach.chat(f"remark {n}.")
    assert model.notes and "remark 0." in model.turns[-1].text and "remark 2." not in model.turns[-1].text
