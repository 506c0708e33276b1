"""A workflow that books, charges and delivers, on the stand-in upstream."""

from support.upstream import schema
from support.waiting import until

BY_REF = schema(ref="string")
BOOK = {"id": "book", "tool": "book", "args": {"ref": "{{ input.ref }}"}}
CHARGE = {"id": "charge", "tool": "charge", "args": {"ref": "{{ book.ref }}"}}
DELIVER = {"id": "deliver", "tool": "deliver", "args": {"ref": "{{ book.ref }}"}}
TRIP = {"description": "book, charge and deliver", "input_schema": BY_REF, "steps": [BOOK, CHARGE, DELIVER]}


def errand_tools(upstream, **changes):
    """`changes` gives more keys for the tool of each name."""
    keys = {
        "book": {"gate": "none", "compensation": "unbook"},
        "charge": {"gate": "none", "compensation": {"tool": "refund", "args": {"ref": "{{ args.ref }}"}}},
        "deliver": {"gate": "none"},
        "unbook": {},
        "refund": {},
    }
    tools = [
        upstream.write(name, lambda request: request.json, args=BY_REF, **{**own, **changes.get(name, {})})
        for name, own in keys.items()
    ]
    return [*tools, upstream.tool("look", args=schema("", ref="string"), **changes.get("look", {}))]


def sent(upstream):
    return [each.path[1:] for each in upstream.received if each.method == "POST"]


def start_trip(client, ref="R1", **keys):
    return client.post("/v1/tasks", json={"workflow": "trip", "input": {"ref": ref}, **keys}).json()["task_id"]


def reaches(client, task_id, state, seconds=60):
    return until(lambda: (task := client.get(f"/v1/tasks/{task_id}").json()).get("state") == state and task, seconds)
