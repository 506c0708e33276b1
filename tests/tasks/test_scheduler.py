import pytest

from agent_reach import ConfigError
from agent_reach.app.gateway import Gateway
from agent_reach.config.loader import load_config
from support.errands import TRIP, errand_tools
from support.model import Model, call
from support.people import FOR_MEI, write_config
from support.upstream import Answer
from support.waiting import soon

AS_MEI = {"workflow": "trip", **FOR_MEI}


async def test_an_event_starts_its_task_once_and_only_from_its_senders(open_api, upstream):
    trigger = {"event": "low", "when": "event.left < `5`", "input": {"ref": "{{ event.ref }}"}, **AS_MEI}
    api = await open_api(*errand_tools(upstream), workflows={"trip": TRIP}, triggers=[trigger])

    async def send(name, event_id, left):
        return await api.client(name).post("/v1/events/low", json={"id": event_id, "data": {"ref": "E", "left": left}})

    assert (await send("tao", "e1", 1)).status_code == 403
    first, again, idle = [(await send("bot", *event)).json()["tasks"] for event in [("e1", 1), ("e1", 1), ("e2", 9)]]
    assert (len(first), again, idle) == (1, first, [])
    assert (await send("bot", "e1", 9)).json()["tasks"] == first
    assert (await api.client("mei").get(f"/v1/tasks/{first[0]}?wait=60")).json()["state"] == "completed"
    assert len(upstream.got("book")) == 1


async def test_a_schedule_keeps_firing_and_follows_an_edit(open_errands, upstream, tmp_path):
    schedule = {"name": "often", "cron": "* * * * * *", "input": {"ref": "S"}, **AS_MEI}
    await open_errands(schedules=[schedule])
    assert await soon(lambda: len(upstream.got("deliver")) >= 2)
    edited = {**schedule, "cron": "*/1 * * ? * MON-SUN", "input": {"ref": "{{ user.name }}"}}
    write_config(tmp_path, errand_tools(upstream), workflows={"trip": TRIP}, schedules=[edited])
    assert await soon(lambda: upstream.got("deliver")[-1].json == {"ref": "mei"})


@pytest.mark.parametrize(
    ("turns", "state"),
    [
        ([call("trip", ref="P"), "Done."], "completed"),
        ([call("look"), Answer(status=400)], "compensated"),
        ([call("book", ref="P"), Answer(status=400)], "paused"),
    ],
)
async def test_a_prompt_needs_a_person_only_if_it_failed_after_a_write(open_api, upstream, turns, state):
    model = Model(upstream, *turns)
    trigger = {"event": "low", "prompt": "book {{ event.ref }}", **FOR_MEI}
    api = await open_api(*errand_tools(upstream), workflows={"trip": TRIP}, triggers=[trigger], model=model.settings())
    mei = api.client("mei")
    (task_id,) = (await mei.post("/v1/events/low", json={"id": 1, "data": {"ref": "{{ agent }}"}})).json()["tasks"]
    task = (await mei.get(f"/v1/tasks/{task_id}?wait=60")).json()
    assert (task["state"], "book {{ agent }}" in model.turns[0].text) == (state, True)
    assert (await mei.get(f"/v1/traces/{task['trace_id']}")).json()["calls"][0]["user"] == "mei"


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"schedules": [{"name": "s", "cron": "61 * * * *", **AS_MEI}]}, "not a cron line"),
        ({"schedules": [{"name": "s", "cron": "0 0 30 2 *", **AS_MEI}]}, "ever fires"),
        ({"schedules": [{"name": "s", "cron": "R 8 * * *", **AS_MEI}]}, "random"),
        ({"schedules": [{"name": "s", "cron": "0 8 * * *", **AS_MEI}]}, r"schedules\[0\]: input: ref is required"),
        ({"triggers": [{"event": "e", "when": "data.left", **AS_MEI}]}, 'when: "data" is not known'),
        ({"triggers": [{"event": "e", "workflow": "trp"}]}, 'did you mean "trip"'),
        ({"triggers": [{"event": "e", "prompt": "hello"}]}, 'needs "model"'),
        ({"triggers": [{"event": "e", "workflow": "trip", "user": "nobody"}]}, "nobody"),
        ({"workflows": {"w": {"steps": [{"id": "a", "tool": "lok"}]}}}, r"workflows.w: steps\[0\]"),
        ({"workflows": {"trip": {**TRIP, "steps": [{"id": "a", "tool": "trip"}]}}}, "circle"),
    ],
)
def test_what_could_not_run_stops_start_up(tmp_path, upstream, settings, said):
    with pytest.raises(ConfigError, match=said):
        Gateway(
            load_config(write_config(tmp_path, errand_tools(upstream), **{"workflows": {"trip": TRIP}, **settings}))
        )
