import json
import signal

import httpx

from support.upstream import Answer

SECRET = "the-shops-own-token"


def test_a_first_start_makes_people_and_logs_calls_masked(start_server, upstream, tmp_path):
    refusal = Answer({"message": f"no lin@example.com 13812345678 {SECRET}", "password": "hunter-two"}, 400)
    tool = upstream.tool("stock", refusal, execution={"credential": "shop"})
    server = start_server(tool, users=[], agents=[], credentials={"shop": {"bearer": SECRET}})
    file = tmp_path / ".reach" / "tokens.json"
    assert file.stat().st_mode & 0o777 == 0o600
    token = json.loads(file.read_text())["agents"][0]["token"]
    with httpx.Client(headers={"Authorization": f"Bearer {token}"}, trust_env=False) as agent:
        call = agent.post(f"{server.url}/v1/calls", json={"tool": "stock"}).json()
    assert server.stop(signal.SIGTERM) == 0
    log = server.log.read_text()
    [line] = [json.loads(each) for each in log.splitlines() if call["trace_id"] in each]
    assert (line["tool"], line["status"]) == ("stock", "error")
    assert line["error"].startswith(call["error"]["code"])
    assert str(file) in log
    assert [each for each in (token, SECRET, "lin@example.com", "13812345678", "hunter-two") if each in log] == []
