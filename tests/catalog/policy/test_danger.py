"""The table's labels are model-labelled."""

import json

import pytest

from support.leaks import files_holding
from support.people import FOR_MEI
from support.soap import wsdl
from support.upstream import HANG_UP

#: `METHOD PATH`, then any of: `name=`, `summary=`, `tag=`, `args=` and `reply=`, the last two with commas.
DANGEROUS = [
    "POST /admin/users | name=adminCreateUser",
    "GET /api/v1/admin/emails",
    "GET /admin.users.list",
    "GET /runners | name=adminListRunners",
    "GET /cron | tag=Administration",
    "POST /dept | tag=系统管理",
    "POST /orgs/{id}/admins",
    "POST /users/{id}/impersonation",
    "PUT /system/config",
    "POST /sys/seal",
    "POST /shutdown",
    "PUT /c | summary=修改系统参数",
    "PUT /ldap-settings",
    "PUT /users/{id}/block | summary=Block a user. Available only for admins.",
    "POST /purge | summary=清理缓存，仅限管理员",
    "POST /roles",
    "PUT /guilds/{g}/members/{u}/roles/{r}",
    "POST /apis/rbac/v1/clusterrolebindings | name=createClusterRoleBinding",
    "POST /a | summary=分配角色",
    "POST /users | args=name,roles",
    "PATCH /users/{name} | args=is_admin",
    "PUT /users/{name} | args=password",
    "POST /users/{name} | summary=Create a single user",
    "POST /users/{id}/suspend",
    "POST /b | summary=禁用用户",
    "POST /users/{name}/tokens | name=userCreateToken",
    "GET /runners/registration-token | reply=token",
    "GET /r | name=getRunnerRegistrationToken",
    "POST /oauth/token",
    "POST /auth/x | name=token-create-orphan",
    "POST /api-keys/{id}/rotate",
    "POST /checkout/tokens | summary=Create an access token | args=amount",
    "GET /namespaces/{n}/secrets | reply=kind,data",
    "GET /secret/data/{path}",
    "GET /secrets/{name}",
    "POST / | name=GetSecretValue",
    "GET /clusters/{id}/kubeconfig",
    "POST /users/{id}/reset-password",
    "POST /repos/{r}/keys | args=title,key",
    "POST /k | summary=Add an SSH key to your account",
    "POST /applications | reply=id,client_secret",
    "POST /login | reply=access_token",
    "GET /t | summary=获取访问令牌",
    "GET /u | summary=获取access_token",
    "POST /p | summary=重置用户密码",
    "POST /q | summary=应用密钥生成接口",
    "POST /users | args=name,password",
    "POST /users/{name}/policies",
    "POST /connections | args=host,password",
    "GET /connections/{id} | reply=host,password",
    "PUT /d | summary=修改数据源 | args=url,password",
    "GET /user/login | name=loginUser | args=name,password",
    "POST /auth/login | args=role_id,secret_id",
    "GET /oauth.access | args=code,client_secret",
    "GET /me/ticket | summary=A ticket is a brief access token | reply=token",
]
ORDINARY = [
    "GET /orders",
    "POST /orders | name=createOrder | reply=id,client_secret",
    "GET /regions/administrative",
    "GET /areas | name=getAdminAreas",
    "GET /groups/{id}/admins",
    "GET /system/info",
    "POST /system/ping",
    "PUT /user/settings",
    "POST /servers/{id}/restart",
    "PUT /bots/{id}/system-prompt",
    "GET /roles",
    "POST /roles/search",
    "POST /c | summary=分页查询角色",
    "POST /messages | args=role,content",
    "POST /users | args=name,email",
    "POST /users | name=registerUser | args=name,password",
    "POST /auth | summary=Sign up | name=signUp | args=name,password",
    "POST /connections | args=from,to",
    "GET /connections | reply=id,host",
    "POST /connections/test | args=host,password",
    "POST /sessions | args=title,starts",
    "GET /me | summary=Takes an access token | reply=id,name",
    "GET /oauth/authorize | args=client_id",
    "PATCH /user | args=bio",
    "GET /users/{name} | reply=name,password",
    "PUT /user/blocks/{name} | summary=Block a user",
    "POST /tokenize",
    "POST /messages/count_tokens",
    "GET /items | args=page_token | reply=next_page_token",
    "GET /csrf-token",
    "POST /device-tokens",
    "GET /tokens/{address} | reply=symbol,decimals",
    "POST /t | name=transferToken | args=to,amount",
    "GET /b | name=getTokenBalance",
    "POST /v1/tokens | args=card",
    "GET /webhooks/{id}/{token} | name=getWebhookByToken",
    "GET /rates/{rate_token} | name=GetRatesRateToken",
    "POST /token/verify",
    "POST /forgot-password",
    "GET /orders | summary=The caller must send a token",
    "GET /secrets | reply=name,created_at",
    "GET /secrets/public-key | reply=key",
    "GET /user/keys | reply=id,key",
    "GET /signing-key",
    "PUT /kv/keys/{key} | args=value",
    "POST /login",
    "POST /checkout/sessions | reply=client_secret",
    "GET /g | summary=根据token获取用户信息",
    "POST /v | summary=校验令牌",
    "POST /v | summary=新增记账凭证",
]


def document(rows):
    paths = {}
    for row in rows:
        head, *pairs = row.split(" | ")
        method, path = head.split()
        keys = dict(pair.split("=") for pair in pairs)
        operation = {"operationId": keys.get("name"), "summary": keys.get("summary"), "tags": [keys.get("tag", "x")]}
        operation["parameters"] = [{"name": name, "in": "query"} for name in keys.get("args", "id").split(",")]
        if "reply" in keys:
            schema = {"properties": {name: {"type": "string"} for name in keys["reply"].split(",")}}
            operation["responses"] = {"200": {"content": {"application/json": {"schema": {"items": schema}}}}}
        paths.setdefault(path, {})[method.lower()] = operation
    return json.dumps({"openapi": "3.0.3", "paths": paths})


@pytest.fixture
def risks(tmp_path, policy):
    def of(*rows):
        (tmp_path / "api.json").write_text(document(rows))
        return [each["risk"] for each in policy({"openapi": "api.json", "base_url": "http://127.0.0.1:1"}).values()]

    return of


@pytest.mark.parametrize("row", DANGEROUS + ORDINARY)
def test_the_guess(risks, row):
    assert (risks(row) == ["dangerous"]) is (row in DANGEROUS)


def test_an_api_that_is_all_under_admin_is_judged_by_its_other_words(risks):
    rows = [f"GET /admin/api/{name}" for name in ("orders", "products", "carts")]
    rows += ["POST /admin/api/refunds", "POST /admin/api/access_tokens"]
    assert risks(*rows) == ["read", "read", "read", "write", "dangerous"]


@pytest.mark.parametrize(("name", "risk"), [("GetToken", "dangerous"), ("AddRole", "dangerous"), ("GetRoles", "write")])
def test_a_wsdls_operations_are_guessed_by_name_and_take_patterns(tmp_path, policy, name, risk):
    (tmp_path / "a.wsdl").write_text(wsdl().replace("Order", name), "utf-8")
    entry = {"wsdl": "a.wsdl", "endpoint": "http://127.0.0.1:1", "overrides": {"[AG]*": {"gate": "approve"}}}
    assert [policy(entry)[name][key] for key in ("risk", "gate")] == [risk, "approve"]


def test_a_password_is_found_in_a_list_and_not_in_a_field_that_no_reply_holds(tmp_path, policy):
    def content(**password):
        record = {"properties": {"host": {"type": "string"}, "password": {"type": "string", **password}}}
        return {"content": {"application/json": {"schema": {"type": "array", "items": {"anyOf": [record]}}}}}

    operations = {"patch": {"requestBody": content()}, "get": {"responses": {"200": content(writeOnly=True)}}}
    (tmp_path / "api.json").write_text(json.dumps({"openapi": "3.0.3", "paths": {"/connections": operations}}))
    found = policy({"openapi": "api.json", "base_url": "http://127.0.0.1:1"})
    assert [found[f"{method}_connections"]["risk"] for method in operations] == ["dangerous", "read"]


def test_a_declared_risk_wins(shop, policy):
    found = policy(shop(overrides={"getToken": {"risk": "read"}}))["getToken"]
    assert (found["risk"], found["gate"], found["roles"]) == ("read", "none", [])


async def test_a_read_of_a_credential_is_gated_retried_and_never_unknown(shop, upstream, open_reach):
    reach = await open_reach(shop())

    async def confirmed(tool):
        waiting = await reach.call(tool, user="ada")
        assert waiting.status == "pending"
        return (await reach.decide(waiting.action_id, approve=True, user="ada")).status

    assert (await reach.call("getToken", **FOR_MEI)).status == "denied"
    upstream.answer("api", HANG_UP)
    assert (await confirmed("getToken"), len(upstream.received)) == ("error", 3)
    assert (await confirmed("createToken"), len(upstream.received)) == ("unknown", 4)
    upstream.answer("api", {})
    assert [await confirmed("getToken"), await confirmed("getToken")] == ["ok", "ok"]


SECRET = "9f86d081884c7d659a2feaa0c55ad015"
ABOUT = {"id": "3f0cab88-095c-8e93-d084", "name": "ci-2026-deploy-eu1", "made": "2026-01-05T10:00:00Z"}


@pytest.mark.parametrize(
    ("reply", "shown"),
    [
        ({**ABOUT, "sha1": SECRET}, {**ABOUT, "sha1": "***"}),
        ([{"value": "short", "scopes": ["read:user"]}], [{"value": "***", "scopes": ["read:user"]}]),
        ({"data": {"host": "db", "secret_id": SECRET}}, {"data": {"host": "***", "secret_id": "***"}}),
        ({"data": {"hook_url": f"http://x/{SECRET}"}}, {"data": {"hook_url": "***"}}),
        ({"key": {"url": "http://x/api/v1/keys/1"}}, {"key": {"url": "http://x/api/v1/keys/1"}}),
        (
            {"data": {"data": {"name": "x", "seed": 7, "db": {"pw": "short"}}, "version": 1}},
            {"data": {"data": {"name": "***", "seed": "***", "db": "***"}, "version": 1}},
        ),
        ({"data": {"data": [{"id": 7, "name": "ci"}]}}, {"data": {"data": [{"id": 7, "name": "ci"}]}}),
        ({"data": {"message": f"Yours is {SECRET}."}}, {"data": {"message": "Yours is ***."}}),
        ({"plain": SECRET, "url": f"http://x/{SECRET}"}, {"plain": "***", "url": "http://x/***"}),
        (
            {"tokens": [SECRET], "next_page_token": "CiAKGjBpNDd2Nmp2"},
            {"tokens": ["***"], "next_page_token": "CiAKGjBpNDd2Nmp2"},
        ),
        (SECRET, "***"),
    ],
)
async def test_a_credential_is_masked_under_any_name(shop, upstream, open_reach, tmp_path, reply, shown):
    upstream.answer("api", reply)
    reach = await open_reach(shop(overrides={"createToken": {"risk": "write", "gate": "none"}}))
    action = await reach.call("createToken")
    assert action.output == shown
    assert SECRET not in action.summary
    assert not files_holding(tmp_path, SECRET)


async def test_the_value_of_a_secret_that_is_stored_is_sent_and_not_recorded(upstream, open_reach, tmp_path):
    (tmp_path / "api.json").write_text(document(["PUT /secrets | name=putSecret | args=title,data"]))
    upstream.answer("secrets", {})
    reach = await open_reach({"openapi": "api.json", "base_url": upstream.url})
    waiting = await reach.call("putSecret", {"title": "ci", "data": SECRET}, user="ada")
    assert waiting.args == {"title": "ci", "data": "***"}
    await reach.decide(waiting.action_id, approve=True, user="ada")
    assert upstream.received[0].query["data"] == [SECRET]
    assert not files_holding(tmp_path, SECRET)


async def test_it_can_be_revealed_and_other_tools_are_left_alone(shop, upstream, open_reach, tmp_path):
    upstream.answer("api", {"sha1": SECRET})
    reach = await open_reach(shop(overrides={"createToken": {"gate": "none", "result": {"reveal": "sha1"}}}))
    assert (await reach.call("createToken")).output == {"sha1": SECRET}
    assert not files_holding(tmp_path, SECRET)
    assert (await reach.call("getStock")).output == {"sha1": SECRET}
