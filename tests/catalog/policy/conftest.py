import json

import pytest
from typer.testing import CliRunner

from agent_reach.cli import app
from support.people import write_config


def operation(name, tag, *parameters):
    listed = [{"name": each, "in": "query", "schema": {"type": "string"}} for each in parameters]
    return {"operationId": name, "tags": [tag], "parameters": listed}


PATHS = {
    "/api/orders": {
        "get": operation("listOrders", "订单 管理", "owner"),
        "post": operation("createOrder", "订单 管理", "owner"),
        "delete": operation("deleteOrder", "订单 管理", "owner"),
    },
    "/api/stock": {"get": operation("getStock", "stock")},
    "/api/admin/users": {"post": operation("adminCreateUser", "admin")},
    "/api/tokens": {"get": operation("getToken", "user"), "post": operation("createToken", "user")},
}


@pytest.fixture
def shop(upstream, tmp_path):
    """`shop(**keys)` gives an `openapi` entry, whose operations are all served at /api."""
    (tmp_path / "shop.json").write_text(json.dumps({"openapi": "3.0.3", "paths": PATHS}))
    upstream.answer("api", {})
    return lambda **keys: {"openapi": "shop.json", "base_url": upstream.url, **keys}


@pytest.fixture
def run(tmp_path):
    """`run(words, *entries, **settings)` writes a configuration, and gives what the command prints."""

    def command(words, *entries, **settings):
        config = write_config(tmp_path, entries, **settings)
        result = CliRunner().invoke(app, [*words.split(), "--config", str(config)], catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return json.loads(result.stdout) if "--json" in words else result.stdout

    return command


@pytest.fixture
def policy(run):
    """`policy(*entries, **settings)` gives each tool's policy, by name."""

    def of(*entries, **settings):
        return {each["name"]: each for each in run("tools --policy --json", *entries, **settings)["tools"]}

    return of
