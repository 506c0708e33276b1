"""What a step's summary says beside its data reaches whoever reads the task, or the workflow's call."""

from support.upstream import Answer, schema

LIST = {"id": "list", "tool": "orders"}


async def run(reach, *workflow, **keys):
    return await reach.tasks.get((await reach.tasks.start(*workflow, **keys)).task_id, wait=60)


async def test_a_page_a_202_and_a_chosen_year_are_told(open_reach, upstream):
    tools = [
        upstream.tool("orders", Answer([1], headers={"Link": '</orders?page=2>; rel="next"'})),
        upstream.write("export", Answer(b"", 202, {"Location": "/jobs/7"}), gate="none"),
    ]
    steps = [LIST, {"id": "export", "tool": "export"}]
    inputs = schema(day={"type": "string", "format": "date"})
    reach = await open_reach(*tools, workflows={"report": {"description": "a", "input_schema": inputs, "steps": steps}})
    action = await reach.call("report", {"day": "Mar 5"})
    task = await run(reach, "report", {"day": "Mar 5"})
    assert "partial" in action.flags
    for told in (action.summary, " ".join(task.warnings)):
        assert all(each in told for each in ("/orders?page=2", "only accepted", "/jobs/7", '"Mar 5" was read as'))


async def test_a_missed_field_stops_a_delete_and_is_told_of_any_other_step(open_reach, upstream):
    ids = schema("", ids={"type": "array"})
    tools = [
        upstream.tool(name, method=method, args=ids, gate="none")
        for name, method in [("drop", "DELETE"), ("tag", "POST")]
    ]
    reach = await open_reach(upstream.tool("orders", {"rows": [{"id": 1}]}), *tools)
    args = {"ids": "{{ list.rowz[].id }}"}
    dropped, tagged = [
        await run(reach, steps=[LIST, {"id": "it", "tool": tool, "args": args}]) for tool in ("drop", "tag")
    ]
    assert (dropped.state, upstream.got("drop")) == ("compensated", [])
    assert tagged.state == "completed" and "ids was left out" in tagged.warnings[0]


async def test_a_nullable_input_stays_null(open_reach, upstream):
    steps = [{"id": "edit", "tool": "edit", "args": {"owner": "{{ input.owner }}"}}]
    workflow = {"input_schema": schema("", owner={"type": "string", "nullable": True}), "steps": steps}
    reach = await open_reach(upstream.write("edit", args={"type": "object"}, gate="none"), workflows={"w": workflow})
    await run(reach, "w", {"owner": None})
    assert upstream.received[0].json == {"owner": None}
