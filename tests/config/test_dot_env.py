"""A `.env` beside the configuration."""

import os

import pytest

from agent_reach import ConfigError
from support.waiting import soon


def site(upstream):
    return upstream.tool("look", execution={"headers": {"X-Site": "${SHOP_SITE}", "X-Desk": "${SHOP_DESK:-none}"}})


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
async def test_it_is_read_and_the_environment_wins(open_reach, upstream, tmp_path, monkeypatch, encoding):
    monkeypatch.setenv("SHOP_DESK", "from the environment")
    lines = "export SHOP_SITE='pa${ss} #1'  # a note\nSHOP_DESK=from the file\n"
    (tmp_path / ".env").write_text(lines, encoding, newline="\r\n")
    await (await open_reach(site(upstream))).call("look")
    sent = upstream.received[0].headers
    assert (sent["X-Site"], sent["X-Desk"]) == ("pa${ss} #1", "from the environment")
    assert "SHOP_SITE" not in os.environ


async def test_a_line_that_cannot_be_read_is_named_and_not_quoted(open_reach, upstream, tmp_path):
    (tmp_path / ".env").write_text('SHOP_SITE=a\n\nSHOP_DESK="k3Qz81\n')
    with pytest.raises(ConfigError, match=r"\.env: line 3: write NAME=value") as refused:
        await open_reach(site(upstream))
    assert "k3Qz81" not in str(refused.value)


async def test_an_edit_takes_effect(open_reach, upstream, tmp_path):
    (tmp_path / ".env").write_text("SHOP_SITE=first\n")
    reach = await open_reach(site(upstream))
    (tmp_path / ".env").write_text("SHOP_SITE=second\n")

    async def has_changed():
        await reach.call("look")
        return upstream.received[-1].headers["X-Site"] == "second"

    assert await soon(has_changed)


async def test_it_may_hold_the_secret_key_and_no_tool_reads_it(open_reach, upstream, tmp_path):
    (tmp_path / ".env").write_text("REACH_SECRET_KEY=a long key for a test, 0123456789\n")
    files = {"name": "read", "execution": {"channel": "file", "root": "."}}
    reach = await open_reach(upstream.write("add", args={"type": "object"}), files)
    assert (await reach.call("add", {"password": "k3Qz81-canary"})).status == "pending"
    assert not (tmp_path / ".reach" / "secret.key").exists()
    assert (await reach.call("read", {"path": ".env"})).status == "param_error"
