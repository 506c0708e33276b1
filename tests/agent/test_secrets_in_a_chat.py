"""The model keeps the secrets that it gave or was shown, and the store does not hold them in clear."""

import sqlite3
from contextlib import closing

from support.leaks import files_holding
from support.model import Model, call
from support.people import FOR_MEI
from support.upstream import schema

GIVEN = "k3Qz81-given"
MADE = "k3Qz81-made"


async def test_they_outlast_the_turn_only_encrypted(talk, open_reach, upstream, tmp_path, protocol):
    args = schema(word={"type": "string", "format": "password"})
    add = upstream.write("add", {"api_key": MADE}, args=args, gate="none", result={"reveal": "api_key"})
    reach, model = await talk([call("add", word=GIVEN), f"Its key is {MADE}.", "Done."], add, protocol=protocol)
    chat = await reach.chat(f"add an account with {GIVEN}", **FOR_MEI)
    assert MADE in chat.reply and upstream.got("add")[0].json == {"word": GIVEN}
    assert "k3Qz81" not in str(await reach.trace(chat.trace_id))
    await (await open_reach(add, model=model.settings())).chat("again?", **FOR_MEI)
    assert GIVEN in model.turns[-1].text and MADE in model.turns[-1].text
    with closing(sqlite3.connect(tmp_path / ".reach" / "reach.db")) as store:
        assert "k3Qz81" not in "".join(store.iterdump())


async def test_an_events_secret_reaches_a_prompt_whole_and_no_file(open_api, upstream, tmp_path):
    model = Model(upstream, f"I saw {GIVEN}.")
    trigger = {"event": "hired", "prompt": "Add an account with {{ event.password }}", **FOR_MEI}
    mei = (await open_api(model=model.settings(), triggers=[trigger])).client("mei")
    started = await mei.post("/v1/events/hired", json={"id": "1", "data": {"password": GIVEN}})
    task = (await mei.get(f"/v1/tasks/{started.json()['tasks'][0]}?wait=60")).json()
    assert task["output"] == {"reply": "I saw ***."} and GIVEN in model.turns[0].text
    assert not files_holding(tmp_path, GIVEN)


async def test_one_that_was_said_a_turn_earlier_is_masked_once_it_is_used(talk, upstream, tmp_path):
    add = upstream.write("add", args=schema(password="string"), gate="none")
    reach, _ = await talk(["For whom?", call("add", password=GIVEN), "Done."], add)
    await reach.chat(f"add an account with {GIVEN}", **FOR_MEI)
    await reach.chat("for me", **FOR_MEI)
    with closing(sqlite3.connect(tmp_path / ".reach" / "reach.db")) as store:
        assert upstream.got("add") and GIVEN not in "".join(store.iterdump())
