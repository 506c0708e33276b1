"""Which names are those of secrets."""

import pytest

from agent_reach.arguments.secret_fields import conceal, conceal_text, may_hold_secrets
from agent_reach.core.jsontext import encode
from agent_reach.core.secret_names import is_secret_setting
from agent_reach.credentials.secret_settings import secrets_in

VALUE = "k3Qz81-value"


@pytest.mark.parametrize(
    "name",
    [
        "password",
        "newPassword",
        "password2",
        "password_confirmation",
        "PASSWD",
        "db_pass",
        "passphrase",
        "client_secret",
        "secret",
        "token",
        "accessToken",
        "refresh_token",
        "api_key",
        "apikey",
        "X-Api-Key",
        "AccessKeySecret",
        "private_key",
        "Authorization",
        "Set-Cookie",
        "recovery_codes",
        "pin",
        "otp",
        "cvv",
        "密码",
        "登录口令",
        "访问令牌",
        "应用密钥",
    ],
)
def test_a_secret(name):
    assert conceal({name: VALUE}) == {name: "***"}
    assert may_hold_secrets(encode({name: VALUE}))


@pytest.mark.parametrize(
    "name",
    [
        "next_page_token",
        "pageToken",
        "NextToken",
        "continuation_token",
        "nextSyncToken",
        "cursor_token",
        "token_type",
        "max_tokens",
        "tokens",
        "token_name",
        "secret_id",
        "access_key_id",
        "password_changed_at",
        "has_password",
        "key",
        "public_key",
        "file_token",
        "boarding_pass",
        "shipping",
        "author",
        "secretary",
        "分页令牌",
        "是否修改密码",
    ],
)
def test_no_secret(name):
    assert conceal({name: VALUE}) == {name: VALUE}


@pytest.mark.parametrize(
    ("data", "shown"),
    [
        ({"users": [{"password": 123456}]}, {"users": [{"password": "***"}]}),
        ({"api_keys": [VALUE]}, {"api_keys": ["***"]}),
        ({"token": {"id": "7", "value": VALUE}}, {"token": {"id": "7", "value": "***"}}),
        ({"name": "DB_PASSWORD", "value": VALUE}, {"name": "DB_PASSWORD", "value": "***"}),
        ({"password": {"old": VALUE, "min_length": 8}}, {"password": {"old": "***", "min_length": 8}}),
        ({"tokens": {"access": VALUE, "input": 5}}, {"tokens": {"access": "***", "input": 5}}),
        ({"api_keys": [{"name": "ci", "key": VALUE}]}, {"api_keys": [{"name": "ci", "key": "***"}]}),
        ({"secrets": {"db": VALUE, "url": "/s"}}, {"secrets": {"db": "***", "url": "/s"}}),
        ({"password_new": VALUE, "SecretString": VALUE}, {"password_new": "***", "SecretString": "***"}),
        ({"secrets": [{"name": "DB", "created_at": "2026-01-02"}]}, None),
        ({"authorization": {"id": "a7", "status": "held"}, "project": {"key": "PLATFORM"}}, None),
        ({"next": {"token": VALUE}, "next_records_token": VALUE}, None),
        ({"paging": {"token": VALUE}}, None),
        ({"token": VALUE, "hasMore": True}, None),
        ({"token": VALUE, "landing_page": "/"}, {"token": "***", "landing_page": "/"}),
        (
            {"page_access_token": VALUE, "nextcloud_token": VALUE},
            {"page_access_token": "***", "nextcloud_token": "***"},
        ),
        ({"token": "USDT", "secret": False, "password": None, "pin": 13}, None),
    ],
)
def test_the_place_and_the_value_count_too(data, shown):
    assert conceal(data) == (shown or data)


def test_fields_in_xml_and_forms():
    assert conceal_text(f"<a><ns:password>{VALUE}</ns:password><id>7</id></a>").count("***") == 1
    assert conceal_text(f"access_token={VALUE}&token_type=bearer") == "access_token=***&token_type=bearer"


def test_settings():
    secret = ["MAPS_KEY", "GITHUB_PAT", "SLACK_WEBHOOK_URL", "sig", "--token", "BOT_TOKEN_EU", "X-Secret-Code"]
    public = ["REGION", "TOKEN_URL", "PUBLIC_KEY", "Idempotency-Key", "KEY_FILE", "SECRET_ID", "--no-password"]
    assert [name for name in secret + public if is_secret_setting(name, VALUE)] == secret


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("key", "PLATFORM"),
        ("key", "PLATFORM-12"),
        ("key", "customer_reference_id"),
        ("sign", "Acme Logistics No 2"),
        ("sign", "某某物流有限公司"),
        ("auth", "password"),
        ("PWD", "/srv/shop2"),
    ],
)
def test_a_plain_word_under_a_weak_name_is_no_secret(name, value):
    assert not is_secret_setting(name, value)
    assert is_secret_setting("api_key", value)


def test_attributes_and_json_amid_text():
    assert conceal_text(f'<u name="li" password="{VALUE}"/>') == '<u name="li" password="***"/>'
    assert conceal_text(f'here\n{{"id": "7", "api_key": "{VALUE}"}}') == 'here\n{"id": "7", "api_key": "***"}'


@pytest.mark.parametrize(
    "keys",
    [
        {"headers": {"X-Api-Key": VALUE}},
        {"headers": {"Cookie": f"theme=dark; sid={VALUE}"}},
        {"endpoint": f"https://maps.example/find?q={{q}}&key={VALUE}"},
        {"body": {"auth": {"password": VALUE}}},
        {"env": {"API_TOKEN": VALUE}},
        {"command": ["ship", "--api-key", VALUE]},
        {"command": ["ship", f"--password={VALUE}"]},
        {"command": ["curl", "-H", f"X-Auth-Token: {VALUE}"]},
        {"steps": [{"fill": "#password", "value": VALUE}]},
        {"url": f"mysql://shop:{VALUE}@db.example/shop"},
    ],
)
def test_a_secret_written_into_a_tool(keys):
    assert VALUE in secrets_in(keys)


def test_plain_settings_of_a_tool():
    keys = {"credential": VALUE, "headers": {"X-Region": VALUE}, "command": ["ship", "--site", VALUE]}
    assert not list(secrets_in(keys))
