import pytest

from support.people import FOR_MEI

PASSWORD = {"type": "string", "format": "password"}
WRITE_ONLY = {"type": "string", "writeOnly": True}


def body(properties, **more):
    schema = {"type": "object", "properties": properties, **more}
    return {"requestBody": {"content": {"application/json": {"schema": schema}}}}


def arguments(reach):
    (tool,) = [each for each in reach.tools("mcp") if each["name"] == "op"]
    return tool["inputSchema"]["properties"]


@pytest.mark.parametrize("method", ["get", "head"])
@pytest.mark.parametrize(
    "words", [{"operationId": "cancelOrder"}, {"summary": "删除部门"}, {"description": "Deletes the order."}]
)
async def test_a_read_method_that_acts_waits_for_a_yes(imported, upstream, method, words):
    reach = await imported(words, method=method, entry={"overrides": {}})
    action = await reach.call(words.get("operationId", "op"), **FOR_MEI)
    assert (action.status, upstream.received) == ("pending", [])
    await reach.decide(action.action_id, approve=True, user="mei")
    assert [each.method for each in upstream.received] == [method.upper()]


@pytest.mark.parametrize(
    ("summary", "override", "risk"),
    [
        ("List deleted orders", {}, "read"),
        ("Delete an order", {"risk": "read"}, "read"),
        ("Delete an order", {"danger_level": 0}, "read"),
        ("Delete an order", {"execution": {"method": "DELETE"}}, "dangerous"),
    ],
)
async def test_what_is_declared_wins_over_the_guess(imported, summary, override, risk):
    reach = await imported({"summary": summary}, method="get", entry={"overrides": {"op": override}})
    assert (await reach.call("op")).risk == risk


async def test_the_marks_of_a_secret_reach_the_schema(imported):
    parameters = [{"name": "a", "in": "query", "schema": PASSWORD}, {"name": "b", "in": "header", **WRITE_ONLY}]
    fields = {"c": {"$ref": "#/components/schemas/Pin"}, "d": {"type": "object", "properties": {"e": PASSWORD}}}
    reach = await imported({"parameters": parameters, **body(fields)}, components={"schemas": {"Pin": WRITE_ONLY}})
    shown = arguments(reach)
    assert [shown["a"], shown["b"], shown["c"], shown["d"]["properties"]["e"]] == [
        PASSWORD,
        WRITE_ONLY,
        WRITE_ONLY,
        PASSWORD,
    ]


async def test_a_swagger_form_field_keeps_its_mark(imported):
    reach = await imported({"parameters": [{"name": "a", "in": "formData", **PASSWORD}]}, version="2.0")
    assert arguments(reach) == {"a": PASSWORD}


async def test_a_schema_that_loses_its_checks_keeps_its_marks(imported):
    broken = {"type": "object", "patternProperties": {"(": {}}}
    reach = await imported(body({"a": PASSWORD, "b": {"type": "array", "items": WRITE_ONLY}, "c": broken}))
    assert arguments(reach) == {
        "a": {"description": "", "format": "password"},
        "b": {"description": "", "writeOnly": True},
        "c": {"description": ""},
    }
