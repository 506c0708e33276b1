"""What a model must know of an imported operation reaches it."""

import json

import pytest


@pytest.fixture
def imported(open_reach, upstream, tmp_path):
    async def start(paths, **settings):
        (tmp_path / "api.json").write_text(json.dumps({"openapi": "3.1.0", "paths": paths}))
        entry = {"openapi": "api.json", "base_url": upstream.url, "overrides": {"*": {"gate": "none"}}}
        return await open_reach(entry, **settings)

    return start


def taking(*required, **properties):
    content = {"application/json": {"schema": {"type": "object", "properties": properties, "required": required}}}
    return {"/clear": {"post": {"operationId": "clear", "requestBody": {"content": content}}}}


async def test_the_default_of_a_body_field_is_shown_and_not_sent(imported, upstream):
    upstream.answer("clear", {})
    reach = await imported(taking(dry_run={"type": "boolean", "default": True}, job={"type": "string"}))
    for form in ("mcp", "openai", "anthropic"):
        assert '"default": true' in json.dumps(reach.tools(form)), form
    assert '"default":true' in (await reach.call("reach_search", {"query": "clear"})).summary
    await reach.call("clear", {"job": "a"})
    assert upstream.received[0].json == {"job": "a"}


async def test_the_gateways_notes_are_in_its_language(imported):
    reach = await imported(taking(name={"type": "string", "pattern": r"^\p{L}+$", "example": "张"}), language="zh")
    listed = json.dumps(reach.tools("openai"), ensure_ascii=False)
    assert ("必须匹配" in listed, "示例" in listed) == (True, True)


async def test_a_search_names_every_argument_of_a_tool_that_has_very_many(imported):
    text = {"anyOf": [{"type": "string", "format": "date-time"}, {"type": "null"}]}
    names = [f"changed_at_bound_{n}" for n in range(45)] + ["state"]
    parameters = [{"name": name, "in": "query", "schema": text, "description": "A bound. " * 9} for name in names]
    paths = {f"/runs{n}": {"get": {"operationId": f"list_runs_{n}", "parameters": parameters}} for n in range(5)}
    reach = await imported(paths)
    summary = (await reach.call("reach_search", {"query": "list runs"})).summary
    assert (summary.count("changed_at_bound_44"), "anyOf" in summary, len(summary) <= 8000) == (5, False, True)
    assert summary.count('"state":') == 5


async def test_a_schema_is_not_masked_for_having_a_password_argument(imported):
    text = {"type": "string"}
    reach = await imported(taking("username", "email", username=text, email=text, password=text))
    for tool, args in [("reach_search", {"query": "clear"}), ("reach_schema", {"tool": "clear"})]:
        action = await reach.call(tool, args)
        assert (action.status, "***" in action.summary + json.dumps(action.output)) == ("ok", False)
        assert '"username":{"type":"string","description":"Required, unless no body is sent."}' in action.summary
