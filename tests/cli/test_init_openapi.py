"""From `init --openapi` to a first call."""

import json

import pytest
from mcp import Client, StdioServerParameters, stdio_client

from agent_reach import Reach
from support.process import cli
from support.upstream import Answer, Upstream

KEY = "key-of-the-shop"
SCHEME = {"type": "apiKey", "in": "header", "name": "Authorization", "description": 'With the prefix "token".'}
PATHS = {"/stock": {"get": {"operationId": "stock"}, "post": {"operationId": "restock"}}}
SWAGGER = {
    "swagger": "2.0",
    "basePath": "/api/v1",
    "schemes": ["https", "http"],
    "securityDefinitions": {"k": SCHEME},
    "paths": PATHS,
}


@pytest.fixture(autouse=True)
def plain_environment(monkeypatch, upstream):
    for name in ("API_TOKEN", "API_URL"):
        monkeypatch.delenv(name, raising=False)
    upstream.answer("api", {"left": 3})


@pytest.fixture
def init(tmp_path):
    def run(document, *words, **env):
        if isinstance(document, dict):
            (tmp_path / "商店.json").write_text(json.dumps(document))
            document = "商店.json"
        done = cli("init", "--openapi", document, *words, cwd=tmp_path, env=env)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


@pytest.fixture
def call(tmp_path):
    async def run(tool, **values):
        with (tmp_path / ".env").open("a") as file:
            file.writelines(f"{name}={value}\n" for name, value in values.items())
        async with Reach.from_config(tmp_path / "config.yaml") as reach:
            return await reach.call(tool)

    return run


def with_own_server(main, own):
    paths = {**PATHS, "/files": {"get": {"operationId": "files", "servers": [{"url": own}]}}}
    servers = [{"url": main}]
    return {"openapi": "3.0.3", "servers": servers, "components": {"securitySchemes": {"k": SCHEME}}, "paths": paths}


async def test_from_a_url_one_token_serves_the_client_and_the_terminal(init, upstream, tmp_path):
    upstream.answer("api.json", SWAGGER)
    said = init(f"{upstream.url}/api.json")
    assert (tmp_path / ".env").stat().st_mode & 0o777 == 0o600
    assert ".env" in (tmp_path / ".gitignore").read_text().split()
    (tmp_path / ".env").write_text(f"API_TOKEN={KEY}\n")
    server = json.loads(said[said.index("{") :])["mcpServers"]["agent-reach"]
    async with Client(stdio_client(StdioServerParameters(**server, env={"API_TOKEN": ""}))) as client:
        assert (await client.call_tool("stock", {})).content[0].text == "left: 3"
        held = (await client.call_tool("restock", {})).meta["agent-reach/call"]
    assert cli("approve", held["action_id"], cwd=tmp_path).returncode == 0
    sent = [(each.method, each.path, each.headers["Authorization"]) for each in upstream.got("api")]
    assert sent == [(method, "/api/v1/stock", f"token {KEY}") for method in ("GET", "POST")]


@pytest.mark.parametrize(("path", "sent"), [("", "/api/v1/stock"), ("/", "/api/v1/stock"), ("/api", "/api/stock")])
@pytest.mark.parametrize("is_later", [False, True])
async def test_a_bare_origin_keeps_the_base_path(init, call, upstream, path, sent, is_later):
    init(SWAGGER, *([] if is_later else ["--base-url", upstream.url + path]))
    assert (await call("stock", API_TOKEN=KEY, API_URL=upstream.url + path)).status == "ok"
    assert [each.path for each in upstream.received] == [sent]


async def test_with_no_address_the_tools_are_listed_and_calls_are_refused(init, call, tmp_path):
    assert "API_URL" in init(SWAGGER)
    checked = cli("check", cwd=tmp_path)
    assert checked.returncode == 0 and "API_URL is not set" in checked.stdout and "2 tools" in checked.stdout
    refused = await call("stock", API_TOKEN=KEY)
    assert refused.error["code"] == "variable_unset" and "API_URL" in refused.summary


async def test_a_public_http_server_gets_no_credential_unasked(init, call):
    assert "unencrypted" in init({**SWAGGER, "host": "shop.test", "schemes": ["http"]})
    assert (await call("stock")).summary.startswith("no value is set for API_URL, API_TOKEN")


async def test_an_operation_keeps_its_own_server(init, call, upstream):
    other = Upstream()
    other.answer("store", {})
    try:
        init(with_own_server("https://shop.example/api", f"{other.url}/store"), "--base-url", upstream.url)
        assert [(await call(tool, API_TOKEN=KEY)).status for tool in ("stock", "files")] == ["ok", "ok"]
    finally:
        other.close()
    assert [each.path for each in (*upstream.received, *other.received)] == ["/api/stock", "/store/files"]


async def test_the_credential_does_not_follow_an_operation_to_another_installation(init, call, upstream):
    said = init(with_own_server("https://api.shop.invalid", "https://files.shop.invalid"), "--base-url", upstream.url)
    assert "add files.shop.invalid" in said
    assert (await call("files", API_TOKEN=KEY)).error["code"] == "credential_host"


@pytest.mark.parametrize(("key", "sent"), [("server", "/store/files"), ("base_url", "/files")])
async def test_only_base_url_replaces_an_operations_own_server(open_reach, upstream, tmp_path, key, sent):
    (tmp_path / "api.json").write_text(json.dumps(with_own_server("https://shop.invalid/api", "/store")))
    await (await open_reach({"openapi": "api.json", "server": upstream.url, key: upstream.url})).call("files")
    assert [each.path for each in upstream.received] == [sent]


@pytest.mark.parametrize("pasted", ["token", "Token", "Bearer"])
async def test_a_pasted_prefix_is_not_doubled(init, call, upstream, pasted):
    upstream.answer("api", {"echo": KEY})
    init(SWAGGER, "--base-url", upstream.url)
    assert KEY not in (await call("stock", API_TOKEN=f"{pasted} {KEY}")).summary
    assert upstream.received[0].headers["Authorization"] == f"{pasted} {KEY}"


async def test_keys_that_are_needed_together_each_get_a_variable(init, call, upstream):
    schemes = {"a": {**SCHEME, "name": "X-Key"}, "b": {**SCHEME, "in": "query", "name": "app_id"}}
    init({**SWAGGER, "securityDefinitions": schemes, "security": [{"a": [], "b": []}]}, "--base-url", upstream.url)
    await call("stock", API_TOKEN=KEY, API_APP_ID="seven")
    assert (upstream.received[0].headers["X-Key"], upstream.received[0].query) == (KEY, {"app_id": ["seven"]})


SILENT = {"openapi": "3.0.3", "paths": PATHS}


async def test_a_document_with_no_scheme_works_without_a_token_and_with_one(init, call, upstream, monkeypatch):
    monkeypatch.setenv("API_TOKEN", "${API_TOKEN}")
    assert "refused" not in init(SILENT, "--base-url", f"{upstream.url}/api")
    assert [(await call("stock")).status, (await call("stock", API_TOKEN=KEY)).status] == ["ok", "ok"]
    assert [each.headers.get("Authorization") for each in upstream.received] == [None, f"Bearer {KEY}"]


@pytest.mark.parametrize(
    "keys",
    [
        {"servers": [{"url": "https://shop.test"}], "security": []},
        {"servers": [{"url": "http://shop.test"}]},
        {**with_own_server("https://shop.test", "https://files.test"), "components": {}},
    ],
)
def test_but_none_is_offered_to_a_public_api_or_where_it_could_stray(init, tmp_path, keys):
    init({**SILENT, **keys})
    assert "credential" not in (tmp_path / "config.yaml").read_text()


async def test_a_key_that_is_only_a_parameter_is_not_asked_of_the_model(init, call, upstream):
    paths = {"/stock": {**PATHS["/stock"], "parameters": [{"name": "X-Api-Key", "in": "header", "required": True}]}}
    init({**SILENT, "paths": paths}, "--base-url", f"{upstream.url}/api")
    assert (await call("stock", API_TOKEN=KEY)).status == "ok"
    assert upstream.received[0].headers["X-Api-Key"] == KEY


@pytest.mark.parametrize(
    ("answer", "advice"),
    [
        (Answer({}, 401), "save it as a file"),
        ({**SILENT, "paths": {}}, "has no operations"),
        (Answer(b"\n<!DOCTYPE html><html><title>Swagger UI</title></html>"), "is a web page"),
    ],
)
def test_a_url_that_gives_no_tools_says_what_to_do(upstream, tmp_path, answer, advice):
    upstream.answer("docs", answer)
    done = cli("init", "--openapi", f"{upstream.url}/docs", cwd=tmp_path)
    assert done.returncode == 1 and advice in done.stderr
    assert not list(tmp_path.iterdir())


async def test_a_token_in_the_environment_is_saved_and_never_shown(init, call, upstream, tmp_path):
    token = "it's a \\ #key-${HOME}"
    said = init(SWAGGER, "--base-url", upstream.url, API_TOKEN=token)
    assert "#key" not in said + (tmp_path / "config.yaml").read_text()
    await call("stock")
    assert upstream.received[0].headers["Authorization"] == f"token {token}"


@pytest.mark.parametrize(
    ("before", "added"),
    [(b"OTHER=1", b"\nAPI_TOKEN=\n"), (b"API_TOKEN=mine\n", b""), ("OTHER=1\n".encode("utf-16"), b"")],
)
def test_files_that_are_there_keep_their_lines_and_a_shared_one_gets_no_secret(init, upstream, tmp_path, before, added):
    (tmp_path / ".env").write_bytes(before)
    (tmp_path / ".env").chmod(0o644)
    (tmp_path / ".gitignore").write_text("build\n/.env")
    assert "API_TOKEN" in init(SWAGGER, "--base-url", upstream.url, API_TOKEN=KEY)
    assert (tmp_path / ".env").read_bytes() == before + added
    assert (tmp_path / ".gitignore").read_text() == "build\n/.env\n.reach/\n"


async def test_the_login_of_the_documents_url_stays_out_of_the_configuration(init, call, upstream, tmp_path):
    upstream.answer("api.json", lambda request: SWAGGER if request.headers["Authorization"] else Answer({}, 401))
    said = init(upstream.url.replace("//", "//li:pass-of-li@") + "/api.json")
    assert "pass-of-li" not in said + (tmp_path / "config.yaml").read_text()
    assert (await call("stock", API_TOKEN=KEY)).status == "ok"


@pytest.mark.parametrize(
    ("document", "base_url", "cause"),
    [
        (SWAGGER, "localhost:3000", "--base-url must"),
        ({**SWAGGER, "basePath": "/${HOME}"}, "http://h", "leaves a part"),
    ],
)
def test_a_refusal_writes_nothing(tmp_path, document, base_url, cause):
    (tmp_path / "api.json").write_text(json.dumps(document))
    done = cli("init", "--openapi", "api.json", "--base-url", base_url, cwd=tmp_path)
    assert done.returncode == 1 and cause in done.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["api.json"]


def test_version():
    assert cli("--version").stdout.startswith("agent-reach 0.")


def test_a_port_in_use_names_the_fix(upstream, tmp_path):
    cli("init", cwd=tmp_path)
    assert "pass another --port" in cli("serve", "--port", upstream.server_port, cwd=tmp_path).stderr


async def test_the_language_is_that_of_the_notes_and_of_the_summaries(init, call, upstream):
    said = init(SWAGGER, "--base-url", upstream.url, "--language", "zh")
    sentences = said[: said.index("{")].split("\n")
    assert [line for line in sentences if line and line.isascii()] == []
    assert "API_TOKEN 以“Authorization: token …”发送。" in sentences
    assert "API_TOKEN 尚未设置" in (await call("stock")).summary


async def test_the_plain_starter_sends_nothing_until_it_has_its_token(upstream, tmp_path):
    assert "已写入 config.yaml" in cli("init", "--language", "zh", cwd=tmp_path).stdout
    (tmp_path / ".env").write_text(f"SHOP_URL={upstream.url}\n")
    async with Reach.from_config(tmp_path / "config.yaml") as reach:
        refused = await reach.call("query_stock", {"sku": "87234"})
    assert "SHOP_TOKEN 尚未设置" in refused.summary
    assert upstream.received == []
