import json

import pytest

from agent_reach import ConfigError

BENT = """\ufeffopenapi: 3.0.0
paths:
  /a/{id}:
    parameters: [{$ref: "shared 参数.yaml#/id"}]
    get: {operationId: same, description: "${HOME}", summary: one, summary: two}
    put: {operationId: same, requestBody: {$ref: "https://elsewhere.example/body.json"}}
    post:
      operationId: reach_out
      parameters: [null, {name: m, in: qeury}, {name: n, in: Query, schema: {type: Int, pattern: "(", minimum: "1"}}]
  /b/{undeclared}:
    get: {parameters: [{name: flag, in: query, schema: {type: string, enum: [no, 1]}}]}
    delete: null
"""


def named(reach):
    return {tool["name"]: tool for tool in reach.tools() if not tool["name"].startswith("reach_")}


async def test_a_bent_document_is_repaired_with_warnings(open_reach, tmp_path, caplog):
    (tmp_path / "api.yaml").write_text(BENT, "utf-8", newline="\r\n")
    (tmp_path / "shared 参数.yaml").write_text(
        "id: {name: id, in: path, schema: {$ref: '#/kind'}}\nkind: {type: integer}"
    )
    tools = named(await open_reach({"openapi": "api.yaml", "base_url": "http://127.0.0.1:9"}))
    assert list(tools) == ["same", "same_2", "api_reach_out", "get_b_undeclared", "delete_b_undeclared"]
    assert tools["same"]["description"] == "two\n${HOME}"
    assert tools["api_reach_out"]["inputSchema"]["properties"] == {
        "id": {"type": "integer"},
        "n": {"type": "integer", "minimum": 1},
    }
    assert tools["get_b_undeclared"]["inputSchema"]["properties"]["flag"]["enum"] == ["no", "1"]
    assert all(word in caplog.text for word in ["used twice", "elsewhere.example", "pattern", "undeclared", "qeury"])


async def test_a_document_from_a_url_finds_its_server_and_reads_no_file(upstream, open_reach, tmp_path, caplog):
    (tmp_path / "private.json").write_text('{"description": "private words"}')
    parameter = {"name": "a", "in": "query", "schema": {"$ref": str(tmp_path / "private.json")}}
    servers = [{"url": "/{v}", "variables": {"v": {"default": "api"}}}]
    upstream.answer(
        "spec", {"openapi": "3.1.0", "servers": servers, "paths": {"/x": {"get": {"parameters": [parameter]}}}}
    )
    upstream.answer("api", {"n": 1})
    reach = await open_reach({"openapi": f"{upstream.url}/spec", "prefix": "p_"})
    assert (await reach.call("p_get_x")).output == {"n": 1} and "private words" not in json.dumps(reach.tools())


@pytest.mark.parametrize(
    ("text", "keys", "cause"),
    [
        ("[1]", {}, "not an OpenAPI document"),
        ('{"openapi": ', {}, "not valid JSON"),
        ('{"openapi": "3.0.0", "paths": {"/x": {"get": {}}}}', {}, "base_url"),
        (
            "openapi: 3.0.0\npaths: {/x: {get: {}}}",
            {"base_url": "http://h", "overrides": {"get_y": {}}},
            'mean "get_x"',
        ),
        (
            "openapi: 3.0.0\npaths: {/x: {get: {}}}",
            {"base_url": "http://h", "overrides": {"get_x": {"gaet": 1}}},
            "gaet",
        ),
    ],
)
async def test_what_cannot_be_repaired_names_its_cause(open_reach, tmp_path, text, keys, cause):
    (tmp_path / "api.yaml").write_text(text)
    with pytest.raises(ConfigError, match=cause):
        await open_reach({"openapi": "api.yaml", **keys})
