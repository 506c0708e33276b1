import pytest

from agent_reach.catalog.importers.openapi.repeated_tokens import repeats_token
from support.openapi import FORM, listed, parameter, request_body
from support.upstream import schema

TOKEN = "the-token-of-the-api"
BEARER = {"components": {"securitySchemes": {"auth": {"type": "http", "scheme": "bearer"}}}}
KEYS = {"credentials": {"api": {"bearer": TOKEN}}, "entry": {"credential": "api"}}
OWN = "Authentication token. Requires scope: `remote_files:read`"


@pytest.mark.parametrize(
    ("name", "place", "description", "operation", "spread", "repeats"),
    [
        ("token", "header", "", "listRooms", "rare", True),
        ("X-Auth-Token", "header", "", "listRooms", "rare", True),
        ("token", "header", OWN, "listKeys", "common", True),
        ("token", "query", OWN, "listRooms", "common", True),
        ("token", "query", "", "listRooms", "habit", True),
        ("api_key", "query", "", "listRooms", "common", True),
        ("access_token", "form", "", "postMessage", "common", True),
        ("access_token", "query", "OAuth access token.", "getStartPageToken", "habit", True),
        ("apiKey", "json", "Your API key", "postMessage", "common", True),
        ("token", "json", "用户认证令牌", "postMessage", "common", True),
        ("token", "query", "", "listRooms", "common", False),
        ("token", "query", "The token of the next page", "listRooms", "habit", False),
        ("page_token", "query", "", "listRooms", "habit", False),
        ("token", "form", OWN, "auth.revoke", "habit", False),
        ("token", "header", "The invitation", "POST /invitations/confirm", "rare", False),
        ("access_token", "form", "", "POST /login/social", "common", False),
        ("token", "form", "Authentication token", "editChatService", "rare", False),
        ("auth_token", "json", "Authentication token of the source", "migrate", "common", False),
        ("api_key", "json", "", "addIntegration", "common", False),
    ],
)
def test_the_guess(name, place, description, operation, spread, repeats):
    spreads = {"is_common": spread != "rare", "is_established": spread == "habit"}
    assert repeats_token(name, place, description, operation, **spreads) is repeats


@pytest.mark.parametrize(
    "operation",
    [
        {"parameters": [parameter("token", "header", required=True, description=OWN), parameter("room")]},
        {"parameters": [parameter("access_token", required=True), parameter("room")]},
        request_body(schema(token={"type": "string", "description": OWN}, room="string"), FORM),
        {"requestBody": {"content": {FORM: {"schema": schema(access_token="string", room="string")}}}},
    ],
)
async def test_it_is_not_asked_for_and_the_credential_goes_only_where_it_says(upstream, imported, operation):
    reach = await imported(operation, **KEYS, **BEARER)
    assert listed(reach)["properties"].keys() == {"room"}
    await reach.call("op", {"room": "1"})
    (sent,) = upstream.received
    assert sent.headers["Authorization"] == f"Bearer {TOKEN}"
    assert f"{sent.target} {sent.headers} {sent.body}".count(TOKEN) == 1


@pytest.mark.parametrize(("own", "keys"), [({}, BEARER), ({"security": []}, {**KEYS, **BEARER}), ({}, KEYS)])
async def test_it_stays_where_nothing_else_authenticates_the_request(imported, caplog, own, keys):
    reach = await imported({"parameters": [parameter("api_key", required=True)], **own}, **keys)
    assert listed(reach)["required"] == ["api_key"]
    assert ("looks like a credential" in caplog.text) == (keys is KEYS)


async def test_a_binding_can_still_send_it(upstream, imported):
    entry = {"credential": "api", "overrides": {"op": {"gate": "none", "bind": {"access_token": TOKEN}}}}
    reach = await imported(request_body(schema(access_token="string"), FORM), **{**KEYS, "entry": entry}, **BEARER)
    await reach.call("op")
    assert upstream.received[0].body == f"access_token={TOKEN}".encode()
