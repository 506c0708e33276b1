import json

import pytest
from typer.testing import CliRunner

from agent_reach.cli import app
from support.people import write_config


def tool(name, description, **keys):
    return {"name": name, "description": description, "examples": ["x"], "avoid": "y", **keys}


@pytest.fixture
def lint(tmp_path):
    def check(*tools):
        words = ["check", "--json", "--config", str(write_config(tmp_path, tools))]
        result = CliRunner().invoke(app, words, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return json.loads(result.stdout)["warnings"]

    return check


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"examples": []}, "no examples"),
        ({"avoid": []}, "no limits"),
        (
            {"input_schema": {"properties": {"a": {}, "b": {"description": "B"}, "c": {}}}, "bind": {"c": 1}},
            "meters: a",
        ),
    ],
)
def test_each_weakness_is_named(lint, keys, said):
    (warning,) = lint(tool("stock", "Count units", **keys))
    assert "stock" in warning
    assert said in warning


@pytest.mark.parametrize(
    ("first", "second", "alike"),
    [
        ("Get the weather for a city", "Gets weather for the given city.", True),
        ("查询商品库存数量", "查询商品的库存数量", True),
        ("Create a purchase order", "Cancel a purchase order", False),
    ],
)
def test_two_tools_described_alike_are_named(lint, first, second, alike):
    assert ["too alike" in each for each in lint(tool("one", first), tool("two", second))] == [True] * alike


def test_versions_of_one_tool_are_not_alike(lint):
    assert lint(tool("stock", "Count units"), tool("stock", "Count units", version="2.0.0")) == []


def test_the_warnings_for_many_tools_are_brief(lint):
    warnings = lint(*({"name": f"t{n}", "description": "Count units"} for n in range(200)))
    assert len(warnings) == 33
    assert "190 more tools have no examples" in warnings
