import json

import pytest
from typer.testing import CliRunner

from agent_reach import Forbidden, ReachError
from agent_reach.cli import app
from support.people import listed, write_config
from support.process import cli
from support.upstream import HANG_UP, schema


@pytest.fixture
def command(tmp_path):
    """Runs a command in this process, which is far quicker than starting one."""

    def run(*words, code=0):
        result = CliRunner().invoke(app, [*words, "--config", str(tmp_path / "config.yaml")], catch_exceptions=False)
        assert result.exit_code == code, result.output
        return json.loads(result.stdout) if "--json" in words else result.stdout

    return run


def test_init_writes_a_valid_configuration_once(command):
    command("init")
    assert command("check", "--json")["valid"]
    with pytest.raises(ReachError, match="was not written"):
        command("init")


def test_a_bad_configuration_is_named_without_a_traceback(tmp_path, upstream):
    done = cli("check", "--config", write_config(tmp_path, [upstream.tool("stock", timeuot=1)]))
    assert done.returncode == 1
    assert 'did you mean "timeout"' in done.stderr
    assert "Traceback" not in done.stderr


@pytest.mark.parametrize(
    ("keys", "people", "warned"),
    [
        ({"gate": "approve"}, {}, False),
        ({"gate": "approve", "permission": {"approver_roles": ["cfo"]}}, {}, True),
        ({"gate": "approve", "permission": {"required_roles": ["finance"], "approver_roles": ["finance"]}}, {}, True),
        ({"permission": {"approver_roles": ["cfo"]}}, {}, False),
        ({"permission": {"approver_roles": ["cfo"]}}, {"agents": listed({"cron": {}})}, True),
        ({"gate": "approve"}, {"users": [], "agents": []}, False),
    ],
)
def test_check_warns_of_a_tool_that_nobody_could_approve(command, tmp_path, upstream, keys, people, warned):
    write_config(tmp_path, [upstream.write("pay", **keys)], **people)
    assert ("nobody could approve" in command("check")) == warned


def test_tools_and_call_act_as_the_named_user(command, tmp_path, upstream):
    write_config(tmp_path, [upstream.tool("stock", args=schema(sku="string")), upstream.write("pay")])
    assert [each["name"] for each in command("tools", "--json", "--user", "gus")["tools"]] == ["stock"]
    assert "pay" in command("tools")
    assert command("call", "stock", "{'sku': 7}", "--json")["args"] == {"sku": "7"}
    assert "denied" in command("call", "pay", "--user", "gus", code=1)


def test_a_write_is_listed_decided_resolved_and_traced(command, tmp_path, upstream):
    write_config(tmp_path, [upstream.write("pay", HANG_UP, args=schema(to="string"), preview="Pay {{ args.to }}")])
    first, second = (
        command("call", "pay", json.dumps({"to": to}), "--user", "mei", "--json")["action_id"] for to in ("甲", "\x1bc")
    )
    waiting = command("pending")
    assert '{"to": "甲"}' in waiting
    assert "\x1b" not in waiting
    with pytest.raises(Forbidden):
        command("approve", first, "--agent", "bot", "--user", "mei")
    assert "too dear" in command("reject", second, "--note", "too dear")
    assert command("approve", first, "--user", "mei", "--json", code=1)["status"] == "unknown"
    assert first in command("pending", "--unknown")
    assert command("resolve", first, "--applied", "--output", '{"id": 1}', "--json")["output"] == {"id": 1}
    assert "asked by mei" in command("trace", first)
    assert command("pending", "--json")["calls"] == []
    assert len(upstream.received) == 1


def test_the_demo_tells_its_story_without_a_terminal(tmp_path):
    done = cli("demo", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    for part in ("scripted", "repaired", "pending", "denied", "unknown", "duplicate", "truncated", "database: 1"):
        assert part in done.stdout
    assert list(tmp_path.iterdir()) == []


def test_check_tells_of_an_invalid_file_as_json_too(tmp_path):
    done = cli("check", "--json", "--config", write_config(tmp_path, [], timeuot=1))
    said = json.loads(done.stdout)
    assert (done.returncode, said["valid"], "timeuot" in said["problem"]) == (1, False, True)
