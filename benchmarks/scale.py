"""How the server's cost grows: python benchmarks/scale.py [tools | stored | large | soak]…  By default, all four."""

import asyncio
import json
import re
import sqlite3
import sys
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path
from statistics import median

import httpx
import rig
import uvloop

from agent_reach.core.ids import new_id, new_trace_id
from agent_reach.store import metrics

DAY = 86400


def compare(servers):
    """In alternating rounds."""
    for tool in ("read", "write"):
        rounds = [
            {name: each.measure("MCP", tool, 32, 1)["CPU ms"] for name, each in servers.items()} for _ in range(9)
        ]
        print(f"  CPU ms a {tool}:", {name: round(median(each[name] for each in rounds), 3) for name in servers})


def tools(folder, url):
    schema = {"type": "object", "properties": {"sku": {"type": "string"}}, "required": ["sku"]}
    execution = {"channel": "http", "endpoint": f"{url}/stock/{{sku}}", "credential": "shop"}
    more = [{"name": f"tool_{n}", "input_schema": schema, "execution": execution} for n in range(9998)]
    with rig.gateway(folder / "few", url) as few, rig.gateway(folder / "many", url, more) as many:
        print(f"  10,000 tools start in {many.start_s:.1f} s and take {many.megabytes():.0f} MB")
        compare({"2 tools": few, "10,000 tools": many})


def fill(folder, url, count):
    """Copies of a real read, by 200 users over 29 days, with each hour's figures. 30 calls wait for a person."""
    with rig.gateway(folder, url, [{"name": "ask", "execution": {"channel": "manual"}}]) as server:
        server.measure("MCP", "read", 8, 0.5)
        with httpx.Client(base_url=f"http://127.0.0.1:{server.port}", trust_env=False) as client:
            for n in range(30):
                body = {"tool": "ask", "args": {"n": n}, "trace_id": "sample"}
                client.post("/v1/calls", json=body, headers={"Authorization": f"Bearer {rig.TOKEN}"})
    with closing(sqlite3.connect(folder / ".reach" / "reach.db")) as store, store:
        (body,) = store.execute("SELECT body FROM actions WHERE status = 'ok'").fetchone()
        now = time.time()
        sample = json.loads(body)["action_id"]
        store.executemany(
            "INSERT INTO actions (id, trace_id, tool, status, user_name, audited, updated_at, body)"
            " VALUES (?1, ?2, 'read', 'ok', ?3, 0, ?4, replace(?5, ?6, ?1))",
            (
                (new_id("act"), new_trace_id(), f"u{n % 200}", now - 29 * DAY * (1 - n / count), body, sample)
                for n in range(count)
            ),
        )
        counts = metrics.new_counts()
        total = store.execute("SELECT body FROM figures").fetchall()
        for (each,) in total:
            metrics.add_up(counts, each)
        factor = count / 696 / counts["read"]["calls"]
        hours = range(int(now // 3600) - 696, int(now // 3600))
        hourly = json.dumps({"read": {name: max(round(n * factor), 1) for name, n in counts["read"].items()}})
        store.executemany(
            "INSERT INTO figures VALUES (?, 3600, ?, ?)", ((f"3600:{h * 3600}", h * 3600, hourly) for h in hours)
        )


def stored(folder, url):
    with ExitStack() as stack:
        servers = {}
        for count in (0, 100_000, 1_000_000):
            fill(folder / str(count), url, count)
            servers[f"{count:,}"] = stack.enter_context(rig.gateway(folder / str(count), url))
        for name, server in list(servers.items())[1:]:
            print(f"  {name} calls, ms a page:", page_times(server))
        compare(servers)


def page_times(server):
    with httpx.Client(base_url=f"http://127.0.0.1:{server.port}", trust_env=False, follow_redirects=True) as client:
        csrf = re.search(r'name="csrf" value="(\w+)"', client.get("/console/sign-in").text)[1]
        assert client.post("/console/sign-in", data={"csrf": csrf, "token": rig.ADMIN_TOKEN}).url.path == "/console"
        pages = {"inbox": "/console", "trace": "/console/trace?id=sample", "dashboard": "/console/dashboard?range=30d"}
        took = {name: [client.get(path).raise_for_status().elapsed for _ in range(21)] for name, path in pages.items()}
    return {name: round(median(each).total_seconds() * 1000, 1) for name, each in took.items()}


def large(folder, url):
    async def beside(port, size):
        return await asyncio.gather(rig.call(port, "MCP", "read", 1, 0, size), rig.call(port, "MCP", "read", 1, 2))

    for size in ("3MB", "30MB"):
        with rig.gateway(folder / size, url) as server:
            before = server.megabytes()
            took = []
            for _ in range(5):
                took += uvloop.run(rig.call(server.port, "MCP", "read", 1, 0, size))
                time.sleep(1.5)
            print(f"  {size}: {median(took):.2f} s and {server.megabytes('VmHWM') - before:.0f} MB more")
            others = uvloop.run(beside(server.port, size))[1]
            print(f"    another caller made {len(others)} calls in 2 s, the slowest in {others[-1] * 1000:.0f} ms")


def soak(folder, url, minutes=10):
    async def mixed(port):
        loads = (rig.call(port, door, tool, 8, 60) for door in ("MCP", "REST") for tool in ("read", "write"))
        return sum(map(len, await asyncio.gather(*loads)))

    with rig.gateway(folder, url) as server:
        for minute in range(1, minutes + 1):
            print(f"  minute {minute}: {uvloop.run(mixed(server.port))} calls, {server.megabytes():.1f} MB", flush=True)
    with server.log.open() as log:
        print("  log lines that are not of an ok call:", [line for line in log if '"status":"ok"' not in line])


if __name__ == "__main__":
    with rig.shop() as address:
        for case in sys.argv[1:] or ("tools", "stored", "large", "soak"):
            with tempfile.TemporaryDirectory() as scratch:
                print(case)
                {"tools": tools, "stored": stored, "large": large, "soak": soak}[case](Path(scratch), address)
