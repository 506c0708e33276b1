import json

import pytest

from support.people import write_config
from support.process import cli
from support.upstream import Answer, Upstream

WORDS = {"description": "the words"}


def document(*references):
    parameters = [{"name": f"p{n}", "in": "query", "schema": {"$ref": each}} for n, each in enumerate(references)]
    return {"openapi": "3.0.3", "paths": {"/x": {"get": {"operationId": "op", "parameters": parameters}}}}


def followed(reach):
    (tool,) = (each for each in reach.tools() if each["name"] == "op")
    return [each == WORDS for each in tool["inputSchema"]["properties"].values()]


def save(path, value):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(value))


@pytest.fixture
def elsewhere():
    server = Upstream()
    server.answer("words", WORDS)
    yield server
    server.close()


async def test_a_file_refers_to_its_own_folder_and_below(open_reach, tmp_path, elsewhere, caplog):
    home = tmp_path / "C# 100%"
    outside = tmp_path / "C# 100%-other" / "words.json"
    save(outside, WORDS)
    save(home / "a b.json", WORDS)
    save(home / "sub" / "up.json", {"$ref": "../a%20b.json"})
    save(home / "sub" / "out.json", {"$ref": "../../C%23 100%25-other/words.json"})
    (home / "near.json").symlink_to(home / "a b.json")
    (home / "far.json").symlink_to(outside)
    (home / "far").symlink_to(outside.parent)
    (home / "loop.json").symlink_to(home / "loop.json")
    good = ["a b.json", "./sub/up.json#", "sub\\up.json", "near.json", "#/words"]
    bad = ["sub/out.json", "far.json", "far/words.json", outside.as_uri(), outside.as_uri()[7:]]
    bad += [f"{elsewhere.url}/words", "loop.json", "sub", "a\0.json", "http://[", "x" * 5000]
    save(home / "api.json", {**document(*good, *bad), "words": WORDS})
    reach = await open_reach({"openapi": f"{home.name}/api.json", "base_url": "http://127.0.0.1:9"})
    assert followed(reach) == [True] * len(good) + [False] * len(bad) and not elsewhere.received
    assert "$ref far.json is not followed: it is outside the document's folder" in caplog.text


async def test_the_configuration_beside_a_document_is_not_read(open_reach, tmp_path, upstream):
    save(tmp_path / "api.json", document("config.yaml#/registry/1"))
    reach = await open_reach({"openapi": "api.json", "base_url": upstream.url}, upstream.tool("the_words"))
    assert followed(reach) == [False]


async def test_a_url_refers_to_its_own_origin(open_reach, upstream, elsewhere, caplog):
    references = ["/words", "../moved", f"{upstream.url}/words#", "/away", f"{elsewhere.url}/words", "#/missing"]
    upstream.answer("spec", document(*references))
    upstream.answer("words", WORDS)
    upstream.answer("moved", Answer(status=302, headers={"Location": "/words"}))
    upstream.answer("away", Answer(status=302, headers={"Location": f"{elsewhere.url}/words"}))
    url = upstream.url.replace("//", "//docs:password-of-docs@")
    reach = await open_reach({"openapi": f"{url}/spec/v1?group=订单 服务&key=key-of-docs"})
    assert followed(reach) == [True] * 3 + [False] * 3 and not elsewhere.received
    assert upstream.received[0].query["group"] == ["订单 服务"]
    assert all(each.headers["Authorization"].startswith("Basic ") for each in upstream.received)
    assert "#/missing" in caplog.text and "-of-docs" not in caplog.text


async def test_a_document_that_has_moved_is_fetched_without_the_password(open_reach, upstream, elsewhere):
    upstream.answer("spec", Answer(status=302, headers={"Location": f"{elsewhere.url}/spec"}))
    elsewhere.answer("spec", {**document("#/words"), "words": WORDS})
    reach = await open_reach({"openapi": upstream.url.replace("//", "//docs:password-of-docs@") + "/spec"})
    assert followed(reach) == [True] and "Authorization" not in elsewhere.received[0].headers


def test_check_shows_every_warning_once(tmp_path):
    save(tmp_path / "api.json", document(*(f"#/gone{n}" for n in range(25))))
    own = {"bearer": "token-of-the-shop"}
    entry = {"openapi": "api.json", "base_url": "http://127.0.0.1:9"}
    write_config(tmp_path, [entry], credentials={"shop": {"users": {"mei": own, "meii": own}}})
    plain = cli("check", cwd=tmp_path)
    warnings = json.loads(cli("check", "--json", cwd=tmp_path).stdout)["warnings"]
    assert (plain.stdout + plain.stderr).count("is not followed") == 25
    assert "api.json: $ref #/gone24 is not followed: there is no such part" in warnings
    assert [each for each in warnings if each.startswith("credentials")] == [
        'credentials.shop.users: "meii" is not a listed user, so that credential is never used; did you mean "mei"?'
    ]
