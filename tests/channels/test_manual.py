import pytest

from agent_reach import Conflict, Forbidden
from support.people import FOR_MEI

COUNT = {
    "name": "count",
    "preview": "Count the shelf",
    "permission": {"approver_roles": "finance"},
    "execution": {"channel": "manual"},
}


async def test_an_approvers_answer_becomes_the_output(open_api):
    api = await open_api(COUNT)
    call = (await api.client("bot", "mei").post("/v1/calls", json={"tool": "count"})).json()
    assert call["status"] == "pending" and "Count the shelf" in call["summary"]
    path = f"/v1/calls/{call['action_id']}"
    answer = {"applied": True, "output": {"units": 17}}
    assert (await api.client("fin").post(f"{path}/decision", json={"approve": True})).status_code == 409
    codes = [
        (await api.client(name).post(f"{path}/resolution", json=answer)).status_code
        for name in ("bot", "mei", "fin", "fin")
    ]
    assert codes == [403, 403, 200, 409]
    assert (await api.client("bot", "mei").get(path)).json()["output"] == {"units": 17}


async def test_a_gate_comes_before_the_work(open_reach):
    reach = await open_reach({**COUNT, "gate": "confirm"})
    action_id = (await reach.call("count", **FOR_MEI)).action_id
    with pytest.raises(Conflict):
        await reach.resolve(action_id, applied=True, user="fin")
    assert (await reach.decide(action_id, approve=True, user="mei")).status == "pending"
    with pytest.raises(Forbidden):
        await reach.resolve(action_id, applied=True, user="mei")
    assert (await reach.resolve(action_id, applied=False, user="fin")).status == "error"


async def test_its_user_can_withdraw_it(open_reach):
    reach = await open_reach(COUNT)
    assert (
        await reach.decide((await reach.call("count", **FOR_MEI)).action_id, approve=False, user="mei")
    ).status == "rejected"


async def test_only_whoever_does_the_work_sees_a_secret_argument(open_reach):
    reach = await open_reach(COUNT)
    action_id = (await reach.call("count", {"password": "k3Qz81-safe"}, **FOR_MEI)).action_id
    seen = [(await reach.get(action_id, user=name)).args["password"] for name in ("fin", "mei", "ada")]
    assert seen == ["k3Qz81-safe", "***", "***"]
