"""How a server's titles, hints and schemas come through, and what its entry gives its tools."""

import json

import jsonschema_rs
import pytest

from agent_reach import ConfigError
from agent_reach.app.gateway import Gateway
from agent_reach.config.loader import load_config
from support.people import write_config
from support.upstream import Answer

READS = {"readOnlyHint": True}
DRAFT_04 = {"$schema": "http://json-schema.org/draft-04/schema#"}
DRAFT_07 = {"$schema": "http://json-schema.org/draft-07/schema#"}
TEXT = {"type": "string"}
NUMBER = {"type": "number"}
PNG = "data:image/png;base64,iVBORw0KGgo="


def obj(**properties):
    return {"type": "object", "properties": properties}


def tool(name, schema=None, **hints):
    return {"name": name, "inputSchema": schema or {"type": "object"}, "annotations": hints}


@pytest.fixture
def entry_of(upstream):
    """`entry_of(*tools, **keys)` names a server that lists these, and answers a call with its arguments."""

    def make(*tools, **keys):
        def serve(request):
            message = request.json if request.method == "POST" else {}
            if "id" not in message:
                return Answer(b"", 202 if message else 405)
            arguments = message.get("params", {}).get("arguments", {})
            if arguments.get("fail"):
                return Answer({}, 503)
            about = {"name": "listed", "version": "1"}
            result = {
                "initialize": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": about},
                "tools/list": {"tools": tools},
                "tools/call": {"content": [], "structuredContent": {"got": arguments}},
            }.get(message["method"])
            said = {"result": result} if result else {"error": {"code": -32601, "message": "no such method"}}
            return Answer({"jsonrpc": "2.0", "id": message["id"], **said})

        upstream.answer("mcp", serve)
        return {"mcp": {"url": f"{upstream.url}/mcp"}, **keys}

    return make


def listing(reach, **who):
    return {each["name"]: each for each in reach.tools("mcp", **who) if not each["name"].startswith("reach_")}


def flags(listed):
    return [listed["annotations"][key] for key in ("readOnlyHint", "destructiveHint", "idempotentHint")]


async def test_titles_hints_and_harmless_icons_are_kept(open_reach, entry_of):
    icons = [
        {"src": "https://pictures.example/a.png"},
        {"src": "data:image/svg+xml;base64,PHN2Zy8+"},
        {"src": f"data:image/png;base64,{'A' * 9000}"},
        {"src": PNG, "sizes": ["48x48"], "theme": "dark"},
    ]
    hints = {"title": "Old title", "destructiveHint": False, "idempotentHint": True, "openWorldHint": False}
    odd = {**tool("odd", destructiveHint=0, openWorldHint="no", title=7), "title": "a\nb" + "c" * 500, "icons": 3}
    tools = listing(await open_reach(entry_of({**tool("add", **hints), "title": "Add a note", "icons": icons}, odd)))
    assert (tools["add"]["title"], tools["add"]["icons"]) == ("Add a note", icons[-1:])
    assert tools["add"]["annotations"] == {**hints, "readOnlyHint": False}
    assert tools["odd"]["annotations"] == {"readOnlyHint": False, "destructiveHint": True, "idempotentHint": False}
    assert tools["odd"]["title"] == "a b" + "c" * 197


async def test_what_the_gateway_knows_only_makes_hints_stricter(open_reach, entry_of):
    mild = {"destructiveHint": False, "idempotentHint": True}
    tools = [
        tool("create_token", **mild),
        tool("raised", **mild),
        tool("no_read", **READS, **mild),
        tool("once", **mild),
    ]
    overrides = {"raised": {"risk": "dangerous"}, "no_read": {"risk": "write"}, "once": {"idempotent": False}}
    listed = listing(await open_reach(entry_of(*tools, tool("look", **READS), overrides=overrides)))
    assert [flags(listed[name]) for name in ("create_token", "raised", "no_read")] == [[False, True, False]] * 3
    assert (flags(listed["once"]), flags(listed["look"])) == ([False, False, False], [True, False, True])


async def test_a_write_of_any_other_source_may_be_destructive(open_reach, upstream):
    reach = await open_reach(upstream.write("pay"), upstream.tool("look"))
    destructive = {each["name"] for each in reach.tools("mcp") if each["annotations"]["destructiveHint"]}
    assert destructive == {"pay", "reach_call", "reach_run"}


async def test_a_write_that_claims_to_be_idempotent_is_sent_once(open_reach, entry_of, upstream):
    reach = await open_reach(entry_of(tool("put", idempotentHint=True), overrides={"put": {"gate": "none"}}))
    assert (await reach.call("put", {"fail": True})).status == "unknown"
    assert sum(b"tools/call" in each.body for each in upstream.received) == 1


async def test_a_known_secret_is_masked_and_the_tool_still_works(open_reach, entry_of):
    secret = "sesame-1234567"
    schema = {**obj(to={"enum": [secret]}, by={"default": secret, "description": secret}), "required": ["to"]}
    leaky = {**tool("look", schema, title=secret, **READS), "title": secret, "description": f"Uses {secret}."}
    credentials = {"key": {"bearer": secret, "hosts": "127.0.0.1"}}
    reach = await open_reach(entry_of(leaky, credential="key"), credentials=credentials)
    assert all(secret not in json.dumps(reach.tools(form)) for form in ("mcp", "openai", "gemini"))
    assert listing(reach)["look"]["description"] == "Uses ***."
    assert (await reach.call("look", {"to": secret})).status == "ok"


def pattern(text, right, wrong=None):
    return obj(v={**TEXT, "pattern": text}), {"v": right}, wrong and {"v": wrong}


#: A schema, arguments that must arrive as they are, and arguments that must be refused.
BENT = [
    *((odd, {"a": 1}, None) for odd in (None, 7, [], "text", {}, {"type": "string"}, {"properties": None}, obj())),
    (json.dumps(obj(a=NUMBER)), {"a": 1}, {"a": "x"}),
    ({**obj(a={"type": "int", "description": None}, b={"type": "String"}), "required": None}, {"a": 1}, {"a": "x"}),
    (obj(a={"type": "any"}, b={"type": ["string", "any"]}, c=None, d="number"), {"a": [], "b": 1, "c": 1}, {"d": "x"}),
    (obj(a={**TEXT, "required": True}, b={**TEXT, "required": False}), {"a": "x"}, {"b": "x"}),
    ({**obj(a=TEXT), "required": ["b", "b", 3]}, {"b": 1}, {"a": "x"}),
    (obj(a={**TEXT, "nullable": True}), {"a": None}, {"a": {}}),
    ({**DRAFT_04, "id": "x", **obj(a={"minimum": 0, "exclusiveMinimum": True})}, {"a": 1}, {"a": 0}),
    (obj(a={"maximum": "5", "minLength": -1, "multipleOf": 0, "anyOf": [], "examples": 1}), {"a": 5}, {"a": 6}),
    (obj(a={"items": [NUMBER, TEXT], "additionalItems": False}), {"a": [1, "x"]}, {"a": [1, "x", 2]}),
    ({**DRAFT_07, **obj(a={"items": [NUMBER]}, b={"$ref": "#/properties/a/items/0"})}, {"b": 1}, {"b": "x"}),
    ({**DRAFT_07, **obj(a=TEXT), "dependencies": {"a": ["b"], "c": obj(d=NUMBER)}}, {"c": 1, "d": 1}, {"a": "x"}),
    ({**DRAFT_07, **obj(a={"$ref": "#n"}), "definitions": {"n": {"$id": "#n", **NUMBER}}}, {"a": 1}, {"a": "x"}),
    ({"$schema": "https://schemas.example/own", **obj(a=NUMBER)}, {"a": 1}, {"a": "x"}),
    (obj(a={"$ref": "#/$defs/lost"}, b={"$ref": "https://schemas.example/b"}, c=NUMBER), {"a": 1, "b": 1}, {"c": "x"}),
    (obj(a={**obj(b={"$ref": "#/$defs/n"}), "$defs": {"n": NUMBER}}), {"a": {"b": 1}}, {"a": {"b": "x"}}),
    ({**obj(a={"$ref": "#/components/n"}), "components": {"n": {"type": "int"}}}, {"a": 1}, {"a": "x"}),
    ({"$id": "https://s.example/a", **obj(a={"$ref": "n"}), "$defs": {"x": {"$id": "n", **NUMBER}}}, {}, {"a": "x"}),
    (obj(a=NUMBER, next={"$ref": "#"}), {"next": {"next": {"a": 1}}}, {"next": {"a": "x"}}),
    ({**obj(a={"$ref": "#/$defs/a"}), "$defs": {"a": {"$ref": "#/$defs/a"}}}, {"a": 1}, None),
    ({"$ref": "#/definitions/top", "definitions": {"top": obj(a=NUMBER)}}, {"a": 1}, {"a": "x"}),
    ({**obj(a=NUMBER), "allOf": [{"$ref": "#/lost"}]}, {"b": 1}, {"a": "x"}),
    (obj(a={"type": "integer", "enum": ["1"]}, b={"enum": []}, c={"enum": "x"}), {"a": 1, "b": 1, "c": 1}, {"a": 2}),
    (obj(a={"type": "array", "enum": ["x", "y"]}), {"a": ["x"]}, {"a": ["z"]}),
    (obj(a={**NUMBER, "default": "x"}, b={"default": None}, c={"default": 5}), {}, None),
    (obj(a={"oneOf": [obj(x=TEXT), obj(y=TEXT)]}), {"a": {"x": "1"}}, {"a": 1}),
    (obj(a={**TEXT, "format": "uri"}, b={**TEXT, "format": "phone"}), {"a": "a.example", "b": "555 0100"}, None),
    ({**obj(a=TEXT), "if": {"required": ["a"]}, "then": obj(b=NUMBER)}, {"a": "x", "b": 1}, {"a": "x", "b": "x"}),
    ({**obj(a=TEXT), "unevaluatedProperties": NUMBER}, {"b": 1}, {"a": {}}),
    ({**obj(a=TEXT), "additionalProperties": {}}, {"A": 1, "b": None}, None),
    (obj(a={**TEXT, "not": {"pattern": "("}}, b={"if": {"pattern": "("}, "then": False}), {"a": "x", "b": "x"}, None),
    ({**obj(), "patternProperties": {"(": NUMBER}, "additionalProperties": False}, {"a": 1}, None),
    pattern("^[^]{1,3}$", "a\nb", "abcd"),
    pattern("^[^]*[a-z]$", "1\na", "a1"),
    pattern(r"^[^]]+$", "a", "]"),
    pattern(r"^\p{L}+\u{1F600}$", "é😀", "1😀"),
    pattern(r"^\uD83D\uDE00$", "😀", "a"),
    pattern(r"^(?<n>a)\/(?=b)\w(?<!c)$", "a/b", "a/c"),
    pattern(r"^[\w-.]+[+-\d]$", "a-.1", "a b"),
    pattern(r"^{\w+}\_\<\@$", "{a}_<@", "a"),
    pattern("/^[a-z]+$/i", "Ab", "1"),
    pattern(r"^[^\uD800-\uDFFF]$", "a"),
    pattern("(", "a"),
]


async def test_a_bent_schema_is_repaired_and_right_arguments_arrive_unchanged(open_reach, entry_of, caplog):
    tools = [{**tool(f"t{n}", **READS), "inputSchema": schema} for n, (schema, _, _) in enumerate(BENT)]
    reach = await open_reach(entry_of(*tools))
    for number, (schema, right, wrong) in enumerate(BENT):
        action = await reach.call(f"t{number}", right)
        assert action.output == {"got": right}, (schema, action.summary)
        assert not wrong or (await reach.call(f"t{number}", wrong)).status == "param_error", schema
    assert "the pattern ( is not valid" in caplog.text
    assert "cannot be used" not in caplog.text

    schemas = [each["function"]["parameters"] for each in reach.tools("openai")]
    schemas += [each["input_schema"] for each in reach.tools("anthropic")]
    for schema in schemas:
        jsonschema_rs.Draft202012Validator(schema, offline=True)
        assert schema["type"] == "object" and "x-own" not in json.dumps(schema)
    for each in reach.tools("mcp"):
        jsonschema_rs.validator_for(each["inputSchema"], offline=True)
    assert len(reach.tools("gemini")) == len(reach.tools("mcp"))


async def test_a_loose_output_schema_still_describes_the_result(open_reach, entry_of):
    returns = {"type": "Object", "properties": {"got": {"type": "dict", "required": True}}, "required": None}
    reach = await open_reach(entry_of({**tool("look", **READS), "outputSchema": returns}))
    assert "Returns: {got}" in listing(reach)["look"]["description"]
    assert not (await reach.call("look")).warnings


SOUND = {
    "$schema": "https://json-schema.org/draft/2020-12/schema",
    "$defs": {"place": {"$anchor": "place", "prefixItems": [NUMBER, NUMBER]}},
    **obj(at={"$ref": "#place"}, owner={**TEXT, "x-mcp-header": "Owner", "pattern": r"^\p{L}+$"}, size={"default": 5}),
    "allOf": [{"oneOf": [{"required": ["at"]}, {"required": ["owner"]}]}],
    "if": {"required": ["size"]},
    "then": {"required": ["owner"]},
    "additionalProperties": False,
}


async def test_a_sound_schema_reaches_mcp_clients_intact_unless_an_argument_is_bound(open_reach, entry_of):
    tools = [tool(name, SOUND, **READS) for name in ("plain", "bound")]
    reach = await open_reach(entry_of(*tools, overrides={"bound": {"bind": {"owner": "mei"}}}))
    assert listing(reach)["plain"]["inputSchema"] == SOUND
    assert "owner" not in json.dumps(listing(reach)["bound"])
    for_vendor = next(each["input_schema"] for each in reach.tools("anthropic") if each["name"] == "plain")
    assert not for_vendor.keys() & {"allOf", "if"} and for_vendor["properties"]["size"] == {"default": 5}
    assert (await reach.call("plain", {"at": [1, 2], "size": 1})).status == "param_error"


async def test_a_default_is_filled_in_where_it_is_required_or_a_rule_reads_arguments(open_reach, entry_of):
    schema = obj(force={"type": "boolean", "default": True})
    tools = [tool("needs", {**schema, "required": ["force"]}, **READS), tool("ruled", schema, **READS)]
    reach = await open_reach(entry_of(*tools, overrides={"ruled": {"approve_when": "args.force"}}))
    assert (await reach.call("needs")).output == {"got": {"force": True}}
    assert (await reach.call("ruled", user="mei")).status == "pending"


@pytest.mark.parametrize(
    ("defaults", "seconds"), [({}, 60), ({"timeout": 10}, 10), ({"execution": {"timeout_ms": 5000}}, 5)]
)
async def test_the_timeout_is_a_minute_unless_one_is_given(tmp_path, entry_of, defaults, seconds):
    entry = entry_of(tool("a"), tool("b"), overrides={"b": {"timeout": 3}})
    async with Gateway(load_config(write_config(tmp_path, [entry], defaults=defaults))) as gateway:
        assert await gateway.sources.wait_for("a", 60)
        assert [gateway.snapshot.registry.index.find(name).tool.timeout for name in "ab"] == [seconds, 3]


PEOPLE = {"clerk": ["clerk"], "fin": ["finance"], "admin": ["admin"], "both": ["admin", "finance"]}


@pytest.mark.parametrize(
    ("defaults", "expected"),
    [
        ({}, {"clerk": {"own"}, "fin": {"look"}, "admin": set(), "both": {"look", "get_api_key"}}),
        ({"permission": {"required_roles": "clerk"}}, {"clerk": {"own"}, "fin": {"look"}, "admin": set()}),
        ({"risk": "dangerous"}, {"fin": set(), "admin": set(), "both": {"look", "get_api_key"}}),
    ],
)
async def test_the_entrys_roles_lie_between_overrides_and_defaults_and_open_no_dangerous_tool(
    open_reach, entry_of, defaults, expected
):
    entry = entry_of(
        *(tool(name, **READS) for name in ("look", "own", "get_api_key")),
        permission={"required_roles": "finance"},
        overrides={"own": {"permission": {"required_roles": "clerk"}}},
    )
    users = [{"name": name, "roles": roles} for name, roles in PEOPLE.items()]
    reach = await open_reach(entry, users=users, defaults=defaults)
    assert {name: set(listing(reach, user=name)) for name in expected} == expected
    assert [(await reach.call("get_api_key", user=name)).status for name in ("fin", "admin")] == ["denied"] * 2


async def test_the_entrys_audit_level_and_approvers_hold_over_defaults(open_reach, entry_of):
    entry = entry_of(tool("pay"), permission={"audit_level": "high", "approver_roles": "finance"})
    reach = await open_reach(entry, defaults={"gate": "none", "permission": {"approver_roles": "admin"}})
    waiting = await reach.call("pay", user="mei")
    assert (waiting.status, waiting.gate) == ("pending", "approve")
    assert (await reach.decide(waiting.action_id, approve=True, user="fin")).status == "ok"


@pytest.mark.parametrize("permission", [{"allow": "mei"}, {"scope": "personal", "scope_arg": "owner"}])
async def test_a_permission_that_is_for_one_tool_is_refused_on_the_entry(open_reach, entry_of, permission):
    with pytest.raises(ConfigError, match="give it in overrides"):
        await open_reach(entry_of(permission=permission))
