"""Which security scheme `init` takes, and the prefix of its key."""

import pytest

from agent_reach.catalog.importers.openapi.security import choose_keys, implied_keys, prefix_of


def key(name, place="header", description="", **more):
    return {"type": "apiKey", "in": place, "name": name, "description": description, **more}


SCHEMES = {
    "basic": {"type": "basic"},
    "bearer": {"type": "http", "scheme": "Bearer"},
    "digest": {"type": "http", "scheme": "digest"},
    "own": {"type": "http", "scheme": "token"},
    "oauth": {"type": "oauth2"},
    "oidc": {"type": "openIdConnect"},
    "header": key("X-Key"),
    "app": key("X-App-Key"),
    "bare": key("Authorization"),
    "query": key("key", "query"),
    "cookie": key("sid", "cookie"),
    "old": key("X-Old", description="Deprecated: use the query."),
    "flagged": key("X-Flagged", **{"x-deprecated": True}),
    "new": key("X-New", description="The key of your account. It replaces the deprecated one."),
    "sudo": key("Sudo"),
    "as_other": key("X-User", description="Impersonate this user."),
    "code": key("X-Shop-OTP"),
    "csrf": key("X-CSRFToken"),
    "broken": key("X Key"),
}
BEARER = "header Authorization Bearer"


@pytest.mark.parametrize(
    ("operations", "chosen"),
    [
        (["query | header"], ["header X-Key"]),
        (["basic | bearer"], [BEARER]),
        (["query | basic"], ["basic Authorization"]),
        (["cookie | query"], ["query key"]),
        (["cookie + csrf"], ["cookie sid"]),
        (["old | flagged | query"], ["query key"]),
        (["old"], ["header X-Old"]),
        (["query | new"], ["header X-New"]),
        (["sudo | as_other | code | broken | basic"], ["basic Authorization"]),
        (["digest | query"], ["query key"]),
        (["own"], ["header Authorization Token"]),
        (["bare | oauth"], [BEARER]),
        (["oidc | basic"], ["basic Authorization"]),
        (["oidc"], [BEARER]),
        (["header", "query", "query", "query"], ["query key"]),
        (["basic | header", "basic | header", "basic"], ["header X-Key"]),
        (["header", "oauth", "oauth"], [BEARER]),
        (["header + app"], ["header X-Key", "header X-App-Key"]),
        (["header + app | bearer"], [BEARER]),
        (["basic + bearer"], [BEARER]),
        (["basic + code"], ["basic Authorization"]),
        ([" | query"], ["query key"]),
        (["undeclared | query"], ["query key"]),
    ],
)
def test_the_scheme_is_one_that_operations_take_and_the_safest_of_those(operations, chosen):
    required = [[tuple(each.replace("+", " ").split()) for each in operation.split("|")] for operation in operations]
    assert [f"{each.place} {each.name} {each.prefix}".strip() for each in choose_keys(SCHEMES, required)] == chosen


def test_a_scheme_that_nothing_requires_is_still_used():
    assert [each.name for each in choose_keys({"a": key("k", "query"), "b": key("X-K")}, [[], []])] == ["X-K"]
    assert choose_keys({"sudo": key("Sudo")}, [[]]) == choose_keys({}, [[("gone",)]]) == []


@pytest.mark.parametrize(
    ("name", "scheme", "prefix"),
    [
        ("k", 'Keys have to be prepended with "token" and a space.', "token"),
        ("k", 'Sign in with the required prefix "Token"', "Token"),
        ("k", "Needs the prefix `Api-Key`.", "Api-Key"),
        ("k", "Send the prefix: Bearer", "Bearer"),
        ("k", "Prefix it with the word Token, then a space", "Token"),
        ("k", "Give the key with the `Bearer: ` prefix", "Bearer"),
        ("k", 'Type "Bearer" followed by a space and the JWT.', "Bearer"),
        ("k", "Enter 'Bearer' [space] and then the key", "Bearer"),
        ("k", "Example: Authorization: SSWS {key}", "SSWS"),
        ("k", "Set `Authorization: ApiKey <base64>`", "ApiKey"),
        ("k", "The value is `GenieKey <your key>`", "GenieKey"),
        ("k", "Format: Token 9944b09199c62bcf", "Token"),
        ("k", 'Use "Key YOUR_KEY"', "Key"),
        ("k", "请输入 Bearer {token}", "Bearer"),
        ("k", "令牌需要加上前缀“Token”", "Token"),
        ("k", "在令牌前加Bearer前缀", "Bearer"),
        ("k", 'The value starts with "Token".', "Token"),
        ("k", "Uses the bearer scheme", "Bearer"),
        ("k", "The bot token of your application", "Bot"),
        ("k", "A JWT from /login", "Bearer"),
        ("k", {"x-auth-prefix": "Zoho-oauthtoken "}, "Zoho-oauthtoken"),
        ("k", {"x-auth-scheme": "bearer"}, "Bearer"),
        ("k", {"bearerFormat": "JWT"}, "Bearer"),
        ("BearerToken", "", "Bearer"),
        ("Bearer", 'With the prefix "JWT"', "JWT"),
        ("ApiKeyAuth", "", ""),
        ("token", "", ""),
        ("k", "Your API token", ""),
        ("k", "Token authentication. Make a key under Settings.", ""),
        ("k", "Authorization: the key that you were given", ""),
        ("k", 'Your key, which starts with "sk_"', ""),
        ("k", 'Your key, which starts with "sk-"', ""),
        ("k", 'Every key begins with "pk".', ""),
        ("k", 'Make one at "Settings v2 page"', ""),
        ("k", "Your API Key (v2.0.1)", ""),
        ("k", 'The raw key, without a "Bearer" prefix', ""),
        ("k", "直接填写令牌，无需 Bearer 前缀", ""),
    ],
)
def test_the_prefix_is_what_the_scheme_says(name, scheme, prefix):
    assert prefix_of(name, {"description": scheme} if isinstance(scheme, str) else scheme) == prefix


def test_the_prefix_may_stand_in_the_introduction_if_that_shows_only_one():
    example = "curl -H 'Authorization: {} $KEY' https://shop.example\n"
    assert prefix_of("k", {}, example.format("Token") + example.format("Basic")) == "Token"
    assert prefix_of("k", {}, example.format("Token") + example.format("Key")) == ""


@pytest.mark.parametrize(
    ("operations", "about", "chosen"),
    [
        (["header:authorization", ""], "", ["authorization"]),
        (["header:Authorization!", "", ""], "", ["Authorization"]),
        (["header:X-Auth-Token", "header:x-auth-token", ""], "", ["x-auth-token"]),
        (["query:api_key!", "query:api_key!"], "", ["api_key"]),
        (["header:X-Api-Key header:X-Api-Secret"], "", ["X-Api-Key", "X-Api-Secret"]),
        ([""], "curl -H 'Authorization: Token $KEY'", ["Authorization Token"]),
        (["header:X-Api-Key!", "", ""], "", []),
        (["query:token", "query:token"], "", []),
        (["path:token! header:X-CSRF-Token! header:Idempotency-Key! query:page_token!"], "", []),
    ],
)
def test_with_no_scheme_a_key_is_a_parameter_of_most_operations(operations, about, chosen):
    def parameter(text):
        place, name = text.rstrip("!").split(":")
        return {"in": place, "name": name, "required": text.endswith("!")}

    found = implied_keys([list(map(parameter, each.split())) for each in operations], about)
    assert [f"{each.name} {each.prefix}".strip() for each in found] == chosen
