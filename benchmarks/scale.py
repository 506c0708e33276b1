"""How the server's cost grows: python benchmarks/scale.py [tools | stored | indexing | large | waiting | soak]…"""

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
from agent_reach.store.search.segments import MAX_CALLS

DAY = 86400


def medians(runs):
    return {name: round(median(run[name] for run in runs), 2) for name in runs[0]}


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

    def start():
        with rig.gateway(folder / "many", url, more) as server:
            return {"start s": server.start_s, "MB": server.megabytes()}

    print("  10,000 tools:", medians([start() for _ in range(5)]))
    with rig.gateway(folder / "few", url) as few, rig.gateway(folder / "many", url, more) as many:
        compare({"2 tools": few, "10,000 tools": many})


def fill(folder, url, count):
    """Copies of a real read, by 200 users over 29 days, with each hour's metrics. 30 calls wait for a person."""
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


def indexing(folder, url):
    """What the search index adds to a call. Without its triggers, a store queues and indexes nothing."""
    with rig.gateway(folder / "without", url) as without, rig.gateway(folder / "with", url) as indexed:
        with closing(sqlite3.connect(folder / "without" / ".reach" / "reach.db")) as store:
            store.executescript("DROP TRIGGER queue_new_call; DROP TRIGGER queue_changed_call")
        servers = {"without": without, "with": indexed}
        for tool in ("read", "write"):
            rounds = [{name: cpu_ms_a_call(each, tool) for name, each in servers.items()} for _ in range(10)][1:]
            added = median(each["with"] / each["without"] - 1 for each in rounds)
            print(f"  CPU ms a {tool}:", medians(rounds), f"paired: {added:+.1%}")


def cpu_ms_a_call(server, tool):
    """Over a segment's worth of calls, and the pause in which it is indexed."""
    before = server.cpu_s()
    count = 0
    while count < MAX_CALLS:
        count += len(uvloop.run(rig.call(server.port, "MCP", tool, 32, 0.2)))
    time.sleep(1.5)
    return 1000 * (server.cpu_s() - before) / count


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

    def in_a_new_server(size):
        with rig.gateway(folder / size, url) as server:
            before = server.megabytes()
            [took] = uvloop.run(rig.call(server.port, "MCP", "read", 1, 0, size))
            time.sleep(1.5)
            peak = server.megabytes("VmHWM") - before
            _, others = uvloop.run(beside(server.port, size))
            return {"s": took, "MB more": peak, "another caller's slowest call, ms": others[-1] * 1000}

    for size in ("3MB", "30MB"):
        print(f"  {size}:", medians([in_a_new_server(size) for _ in range(5)]))


def waiting(folder, url, count=1000):
    """Tasks that wait for a person. A restart is over once the server has been nearly idle for two seconds."""
    tools = [{"name": "ask", "execution": {"channel": "manual"}}]
    workflows = {"wait": {"steps": [{"id": "ask", "tool": "ask"}]}}

    def busy_share(server, seconds):
        before = server.cpu_s()
        time.sleep(seconds)
        return (server.cpu_s() - before) / seconds

    def seconds_until_idle(server):
        began = time.perf_counter()
        time.sleep(3)
        while busy_share(server, 2) > 0.15:
            pass
        return time.perf_counter() - began - 2

    def restart():
        with rig.gateway(folder, url, tools, workflows=workflows) as server:
            took = server.start_s + seconds_until_idle(server)
            return {"restart s": took, "% of a core": 100 * busy_share(server, 10), "MB": server.megabytes()}

    with rig.gateway(folder, url, tools, workflows=workflows) as server:
        headers = {"Authorization": f"Bearer {rig.TOKEN}"}
        with httpx.Client(base_url=f"http://127.0.0.1:{server.port}", headers=headers, trust_env=False) as client:
            for _ in range(count):
                client.post("/v1/tasks", json={"workflow": "wait"}, timeout=60).raise_for_status()
        seconds_until_idle(server)
    print(f"  {count:,} waiting tasks:", medians([restart() for _ in range(3)]))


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
    cases = {case.__name__: case for case in (tools, stored, indexing, large, waiting, soak)}
    with rig.shop() as address:
        for case in sys.argv[1:] or cases:
            with tempfile.TemporaryDirectory() as scratch:
                print(case)
                cases[case](Path(scratch), address)
