import time

from prometheus_client.parser import text_string_to_metric_families

from agent_reach.app.gateway import Gateway
from agent_reach.config.loader import load_config
from agent_reach.core.caller import OWNER
from agent_reach.core.jsontext import dumps
from support.people import USERS, listed, write_config
from support.upstream import HANG_UP, Answer, schema
from support.waiting import soon


async def test_each_call_counts_once_whatever_its_way(open_api, upstream, store):
    api = await open_api(
        upstream.tool(
            'lo"ok', args=schema(n="integer"), fallback="spare", execution={"endpoint": f"{upstream.url}/no"}
        ),
        upstream.tool("spare", list(range(9000)), args=schema(n="integer")),
        upstream.write("pay", HANG_UP),
        store=store,
        users=listed({**USERS, "eye": {"roles": ["monitor"]}}),
    )
    upstream.answer("no", Answer(status=503))
    mei = api.client("mei")
    eye = api.client("eye")

    async def call(tool, **keys):
        return f"/v1/calls/{(await mei.post('/v1/calls', json={'tool': tool, **keys})).json()['action_id']}"

    for n in ("1", "x"):
        await call('lo"ok', args={"n": n})
    await call("invented")
    await mei.post(f"{await call('pay')}/decision", json={"approve": False})
    paid = await call("pay", idempotency_key="k")
    await mei.post(f"{paid}/decision", json={"approve": True})
    await mei.post(f"{paid}/resolution", json={"applied": True})
    await call("pay", idempotency_key="k")
    metrics = (await eye.get("/v1/stats?window=5m")).json()
    assert {name: each["calls"] for name, each in metrics["by_tool"].items()} == {"(unknown)": 1, 'lo"ok': 2, "pay": 2}
    rates = [metrics[f"{name}_rate"] for name in ("success", "repair", "intercept", "fallback", "rejection")]
    assert rates == [1, 0.2, 0.2, 0.5, 0.5]
    assert metrics["compression"] > 0.9 and metrics["latency_ms"]["p99"] >= metrics["latency_ms"]["p50"] > 0
    assert (await eye.get("/v1/stats?until=2020-01-01")).json()["success_rate"] is None
    families = {each.name: each for each in text_string_to_metric_families((await eye.get("/metrics")).text)}
    assert {each.labels["tool"]: each.value for each in families["reach_calls"].samples}['lo"ok'] == 2
    assert [(await mei.get(path)).status_code for path in ("/v1/stats", "/metrics")] == [403, 403]
    assert (await eye.get("/v1/stats?window=soon")).status_code == 400


async def test_merging_old_counts_changes_no_total(tmp_path, store):
    now = time.time()
    ages = [10, 200, 201, 3 * 3600, 3 * 3600 + 1, 40 * 86400, 50 * 86400]
    rows = [f"('{age}', 0, {now - age}, '{dumps({'pay': {'calls': 1}})}')" for age in ages]
    async with Gateway(load_config(write_config(tmp_path, [], store=store))) as gateway:
        await gateway.database.write(lambda cursor: cursor.control(f"INSERT INTO figures VALUES {','.join(rows)}"))
        await gateway.runtime.journal.metrics.merge(30 * 86400)
        counted = [(await gateway.metrics.summary(OWNER, window))["calls"] for window in ("30s", "1h", "1d", None)]
        assert counted == [1, 3, 5, 7]
        assert len(await gateway.runtime.journal.metrics.rows(None, now)) < len(ages)
        assert sum(step["calls"] for step in await gateway.metrics.series(OWNER, 3600, 24)) == 5


async def test_latency_is_that_of_the_calls_and_not_of_people(open_api, upstream):
    flow = {"description": "Pays.", "input_schema": {"type": "object"}, "steps": [{"id": "a", "tool": "pay"}]}
    ada = (await open_api(upstream.write("pay"), workflows={"flow": flow})).client("ada")
    asked = (await ada.post("/v1/calls", json={"tool": "flow"})).json()
    await ada.post(f"/v1/calls/{asked['action_id']}/decision", json={"approve": True})

    async def counted():
        metrics = (await ada.get("/v1/stats?since=2020-01-01T00:00:00+08:00")).json()
        return metrics["sent"] == 2 and metrics

    metrics = await soon(counted)
    mean = metrics["by_tool"]["pay"]["latency_ms"]["mean"]
    assert metrics["latency_ms"] == dict.fromkeys(["mean", "p50", "p99"], mean)
    assert (await ada.get("/v1/stats?since=2021-01-01&until=2020-01-01")).status_code == 400
