import json
import re

import pytest

from agent_reach.catalog.policy.likely_reads import looks_like_a_read
from agent_reach.core.tool import Tool
from support.process import cli


@pytest.mark.parametrize(
    ("name", "summary", "expected"),
    [
        ("read_flow_runs", "Query for flow runs.", True),
        ("repoGetFileContentsPost", "Get the contents of files", True),
        ("post_orders_search", "", True),
        ("post_order_page", "分页查询订单", True),
        ("getOrCreateCart", "", False),
        ("createPriceList", "", False),
        ("mark_read", "Mark as read", False),
        ("runQuery", "Runs a query", False),
        ("post_order_cancel", "取消订单", False),
    ],
)
def test_a_post_may_say_that_it_only_reads(name, summary, expected):
    assert looks_like_a_read(Tool(name=name, description=summary, execution={"method": "POST"})) is expected


def test_init_offers_them_and_they_wait_until_the_owner_agrees(tmp_path):
    paths = {f"/{n}": {"post": {"operationId": name}} for n, name in enumerate(["search: orders", "createOrder"])}
    (tmp_path / "api.json").write_text(json.dumps({"openapi": "3.0.3", "paths": paths}))
    assert "uncomment" in cli("init", "--openapi", "api.json", "--base-url", "http://127.0.0.1:9", cwd=tmp_path).stdout

    def risks():
        return [each["risk"] for each in json.loads(cli("tools", "--policy", "--json", cwd=tmp_path).stdout)["tools"]]

    assert risks() == ["write", "write"]
    config = tmp_path / "config.yaml"
    config.write_text(re.sub(r"# (?!These)", "", config.read_text()))
    assert sorted(risks()) == ["read", "write"]
