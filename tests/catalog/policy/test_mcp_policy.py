import sys
from pathlib import Path

import pytest

from agent_reach import ConfigError
from support.people import FOR_MEI, write_config
from support.waiting import soon

OFFICE = {"mcp": {"command": [sys.executable, str(Path(__file__).with_name("mcp_office.py"))]}, "prefix": "o_"}


def names(reach, **who):
    return {each["name"] for each in reach.tools(**who) if not each["name"].startswith("reach_")}


async def test_a_servers_tools_take_patterns_the_guess_and_new_defaults(open_reach, tmp_path, caplog):
    overrides = {"o_get_[tf]*": {"bind": {"owner": "{{ user.name }}"}}, "o_send_note": {"preview": "{{ args.txet }}"}}
    entry = {**OFFICE, "exclude": ["o_Send*"], "overrides": overrides}
    reach = await open_reach(entry)
    await soon(lambda: names(reach, user="mei") == {"o_get_files", "o_send_note"})
    assert "the files of mei" in (await reach.call("o_get_files", **FOR_MEI)).summary
    assert '"o_Send*" matches no tool; did you mean "o_send_note"?' in caplog.text
    assert '"o_get_time" cannot be held to the caller' in caplog.text
    assert 'preview: there is no argument named "txet"' in caplog.text

    waiting = await reach.call("o_get_api_key", user="ada")
    shown = await reach.decide(waiting.action_id, approve=True, user="ada")
    assert shown.output == {"result": "Use *** from now on."}
    assert "k7Qzz" not in shown.summary

    write_config(tmp_path, [entry], defaults={"permission": {"required_roles": ["finance"]}})
    await soon(lambda: names(reach, user="fin") and not names(reach, user="mei"))


def test_check_warns_of_the_patterns_that_no_listing_could_match(run):
    warnings = run("check --json", {**OFFICE, "exclude": ["tag:admin", "send*", "*_note", "o_x*"]})["warnings"]
    assert [each.split('"')[1] for each in warnings] == ["tag:admin", "send*"]


def test_a_mistake_under_a_pattern_shows_with_no_server_running(run):
    with pytest.raises(ConfigError, match='unknown key "gaet"'):
        run("check", {**OFFICE, "overrides": {"o_[ab]*": {"gaet": "none"}}})


def test_the_policy_names_the_entrys_permission(run):
    policies = run("tools --policy --json", {**OFFICE, "permission": {"required_roles": ["finance"]}})["tools"]
    roles = {each["name"]: (each["roles"], each["from"]["roles"]) for each in policies}
    assert roles["o_send_note"] == (["finance"], "the entry's permission")
    assert roles["o_get_api_key"] == (["admin"], "by its risk, and the entry's permission also needs finance")
