import asyncio
import json

import pytest
from typer.testing import CliRunner

from agent_reach import Reach
from agent_reach.cli import app
from agent_reach.core.errors import ConfigError
from support.people import write_config

VALUE = "stored-${HOME}-value"
SHOP = {"shop": {"bearer": "${secret:SHOP}"}}


@pytest.fixture(autouse=True)
def no_key_from_outside(monkeypatch):
    monkeypatch.delenv("REACH_SECRET_KEY", raising=False)


def secret(config, *words, value=VALUE + "\n"):
    result = CliRunner().invoke(app, ["secret", *words, "--config", str(config)], input=value)
    return str(result.exception or result.output)


async def test_a_secret_is_set_while_it_is_referred_to_then_sent_and_masked(upstream, tmp_path, store):
    tool = upstream.tool("stock", [VALUE], execution={"headers": {"X-Key": "key ${secret:SHOP} $${secret:SHOP}"}})
    config = write_config(tmp_path, [tool], store=store)
    with pytest.raises(ConfigError, match=r"stock.*X-Key: the secret SHOP is not set; run `agent-reach secret set"):
        Reach.from_config(config)
    for value in ("replaced", f"\ufeff{VALUE}\r\n"):
        assert "Set SHOP" in await asyncio.to_thread(secret, config, "set", "SHOP", value=value)
    async with Reach.from_config(config) as reach:
        assert (await reach.call("stock")).output == ["***"]
    assert upstream.received[0].headers["X-Key"] == f"key {VALUE} ${{secret:SHOP}}"
    assert not any(VALUE.encode() in path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    assert (tmp_path / ".reach/secret.key").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("codec", ["utf-16-le", "utf-16-be"])
async def test_a_secret_is_piped_in_utf_16_only_with_its_mark(upstream, tmp_path, codec):
    config = write_config(tmp_path, [upstream.tool("stock", execution={"headers": {"X-Key": "${secret:SHOP}"}})])
    await asyncio.to_thread(secret, config, "set", "SHOP", value=f"\ufeff{VALUE}\r\n".encode(codec))
    refusal = await asyncio.to_thread(secret, config, "set", "SHOP", value="other".encode(codec))
    async with Reach.from_config(config) as reach:
        await reach.call("stock")
    assert upstream.received[0].headers["X-Key"] == VALUE
    assert "UTF-16 without a byte-order mark" in refusal


async def test_a_tool_file_takes_secrets_from_its_own_store_only(upstream, tmp_path):
    tool = upstream.tool("stock", ["only-in-a-file"], execution={"headers": {"X-Key": "${secret:FILED}"}})
    (tmp_path / "tools.jsonl").write_text(json.dumps(tool))
    ours, other = (write_config(tmp_path / name, [{"file": "../tools.jsonl"}]) for name in ("ours", "other"))
    await asyncio.to_thread(secret, ours, "set", "FILED", value="only-in-a-file")
    async with Reach.from_config(ours) as reach:
        assert (await reach.call("stock")).output == ["***"]
        with pytest.raises(ConfigError, match="secret FILED"):
            Reach.from_config(other)
    assert upstream.received[0].headers["X-Key"] == "only-in-a-file"


def test_a_wrong_or_missing_key_is_named_and_changes_nothing(tmp_path, monkeypatch):
    config = write_config(tmp_path, [], credentials=SHOP)
    monkeypatch.setenv("REACH_SECRET_KEY", "the right phrase")
    secret(config, "set", "SHOP")
    Reach.from_config(config)
    for key, said in [("another phrase", "REACH_SECRET_KEY does not open the secret SHOP"), ("", "need their key")]:
        monkeypatch.setenv("REACH_SECRET_KEY", key)
        with pytest.raises(ConfigError, match=f"credentials.shop.bearer: .*{said}"):
            Reach.from_config(config)
        assert said in secret(config, "set", "OTHER")
    assert json.loads(secret(config, "list", "--json")) == {"secrets": ["SHOP"]}
    assert "Deleted" in secret(config, "delete", "SHOP")
    assert "Set OTHER" in secret(config, "set", "OTHER")


def test_a_key_file_that_others_can_read_is_refused(tmp_path):
    config = write_config(tmp_path, [], credentials=SHOP)
    secret(config, "set", "SHOP")
    (tmp_path / ".reach/secret.key").chmod(0o644)
    with pytest.raises(ConfigError, match="mode 600"):
        Reach.from_config(config)


@pytest.mark.parametrize(
    ("name", "value", "said"),
    [("a b", "x", "name"), ("A", "\n", "empty"), ("A", b"\xff", "UTF-8"), ("A", "x" * 70_000, "64 KiB")],
    ids=["name", "empty", "bytes", "long"],
)
def test_bad_input_is_refused(tmp_path, name, value, said):
    assert said in secret(write_config(tmp_path, []), "set", name, value=value)
    assert not (tmp_path / ".reach").exists()


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"store": "${secret:URL}"}, "store: cannot use the secret URL"),
        ({"credentials": {"shop": {"bearer": "x ${secret: SHOP}"}}}, "write a secret as"),
        ({"credentials": SHOP}, "SHOP is not set"),
    ],
)
def test_a_bad_reference_stops_start_up_and_writes_nothing(tmp_path, keys, said):
    with pytest.raises(ConfigError, match=said):
        Reach.from_config(write_config(tmp_path, [], **keys))
    assert not (tmp_path / ".reach").exists()
