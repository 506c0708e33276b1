"""Short tokens are refused, and wrong ones are logged."""

import json
import signal

import httpx
import pytest

from agent_reach import ConfigError, Reach
from support.console import Console
from support.people import token_of, write_config
from support.process import cli
from support.waiting import soon, until

SHORT = "fifteen-letters"
WRONG = "Zq7Xw9Kp2Vm4Jr8Ty6Hn"


@pytest.mark.parametrize("key", ["users", "agents"])
@pytest.mark.parametrize("token", [SHORT, f"  {SHORT}  ", "${REACH_SHORT}", f"${{REACH_UNSET:-{SHORT}}}", 1234])
def test_a_short_token_stops_start_up(monkeypatch, key, token):
    monkeypatch.setenv("REACH_SHORT", SHORT)
    with pytest.raises(ConfigError, match=rf"{key}\[0\] \(li\): its token is under 16") as caught:
        Reach(**{key: [{"name": "li", "token": token}]})
    assert SHORT not in str(caught.value) and "1234" not in str(caught.value)


def test_sixteen_characters_or_no_token_will_do(tmp_path):
    config = write_config(tmp_path, [], users=[{"name": "li", "token": f"{SHORT}!"}, {"name": "wang"}])
    assert json.loads(cli("check", "--json", "--config", config).stdout) == {"valid": True, "tools": 0, "warnings": []}


def test_check_refuses_a_short_token_in_the_generated_file(tmp_path):
    config = write_config(tmp_path, [], users=[], agents=[])
    (tmp_path / ".reach").mkdir()
    (tmp_path / ".reach/tokens.json").write_text(json.dumps({"users": [{"name": "admin", "token": SHORT}]}))
    done = cli("check", "--config", config)
    assert done.returncode == 1 and "tokens.json: users[0] (admin): its token" in done.stderr
    assert SHORT not in done.stderr


def told(server):
    lines = [json.loads(line) for line in server.log.read_text("utf-8").split("\n")[:-1] if line.startswith("{")]
    return [line["text"] for line in lines if "wrong token" in line.get("text", "")]


def stranger(server, address="127.0.0.1"):
    transport = httpx.HTTPTransport(local_address=address, verify=False)
    headers = {"Authorization": f"Bearer {WRONG}", "X-Forwarded-For": "127.9.9.9"}
    return httpx.Client(base_url=server.url, headers=headers, transport=transport, trust_env=False)


async def test_each_door_logs_a_wrong_token_and_nothing_of_it(start_server):
    server = start_server()
    with stranger(server, "127.138.100.200") as client, server.client("mei") as mei:
        assert mei.get("/v1/tools").is_success
        assert httpx.get(f"{server.url}/v1/tools", trust_env=False).status_code == 401
        answers = [
            client.post("/v1/calls", json={"tool": "stock"}),
            client.get(f"/v1/{WRONG}", params={"access": WRONG}),
            client.get("/v1/tools", headers={"Authorization": WRONG}),
            *(client.post("/mcp", headers={"MCP-Protocol-Version": each}) for each in ("2025-06-18", "2026-07-28")),
            client.get("/metrics"),
        ]
    assert {each.status_code for each in answers} == {401}
    async with Console(server.url) as visitor:
        await visitor.open("/console/sign-in")
        for token in (WRONG, token_of("bot")):
            assert (await visitor.submit("/console/sign-in", token=token)).status_code == 403
    await soon(lambda: len(told(server)) >= 8)
    assert [line.removeprefix("a wrong token was refused at ") for line in told(server)] == [
        *["the REST API from 127.138.100.200"] * 3,
        *["/mcp from 127.138.100.200"] * 2,
        "/metrics from 127.138.100.200",
        *["the console's sign-in from 127.0.0.1"] * 2,
    ]
    logged = server.log.read_text("utf-8")
    assert not [part for part in (WRONG[:4], WRONG[-4:], "access", token_of("bot")) if part in logged]


def test_a_flood_is_counted_and_hides_no_other_door_or_peer(start_server):
    server = start_server()
    with stranger(server) as flooding, stranger(server, "127.0.0.2") as other:
        for _ in range(200):
            flooding.get("/v1/tools")
        flooding.get("/metrics")
        other.get("/v1/tools")
    until(lambda: "a wrong token was refused at the REST API from 127.0.0.2" in told(server))
    assert server.stop(signal.SIGTERM) == 0
    assert told(server)[10:] == [
        "a wrong token was refused at /metrics from 127.0.0.1",
        "a wrong token was refused at the REST API from 127.0.0.2",
        "190 more wrong tokens were refused at the REST API from 127.0.0.1",
    ]
