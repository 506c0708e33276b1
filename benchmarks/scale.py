"""How the server's cost grows: python benchmarks/scale.py [tools | stored | indexing | large | waiting | soak]…"""

import asyncio
import json
import re
import sqlite3
import sys
import tempfile
import threading
import time
from contextlib import ExitStack, closing, contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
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


def _row(n):
    return {"id": f"L{n:07}", "city": "Leeds", "price": 19.5 + n % 97, "state": "paid", "note": "fragile, keep upright"}


def _json(data):
    return "application/json", json.dumps(data, ensure_ascii=False).encode()


def _csv(count):
    return "text/csv", "".join(f"L{n:07},杭州,{n % 97}.50,paid,keep upright\n" for n in range(count)).encode()


#: Each is about 30 MB.
SHAPES = {
    "rows": lambda: _json(rig.stock(273_000)),
    "Chinese rows": lambda: _json([{"编号": f"单{n}", "名称": f"杭州仓库的第{n}件货物"} for n in range(420_000)]),
    "rows with secrets": lambda: _json({"result": [{**_row(n), "api_key": f"key-{n:09}"} for n in range(225_000)]}),
    "small objects": lambda: _json({"items": [{"id": n} for n in range(1_900_000)]}),
    "numbers": lambda: _json(list(range(3_400_000))),
    "keyed rows": lambda: _json({f"k{n}": _row(n) for n in range(260_000)}),
    "wide rows": lambda: _json([{"id": n, "lines": list(map(_row, range(280)))} for n in range(1000)]),
    "one string": lambda: _json({"text": "fragile, keep upright " * 1_360_000}),
    "one Chinese string": lambda: _json({"text": "易碎物品，请勿倒置。" * 1_000_000}),
    "CSV": lambda: _csv(750_000),
}


def large(folder, url):
    """A new server for each reply. Its peak counts from after a small call, until the reply is stored."""
    for number, (name, make) in enumerate(SHAPES.items()):
        media_type, body = make()
        with serving(media_type, body) as address:
            ways = [("MCP", "GET"), ("REST", "POST"), ("REST", "GET")]
            runs = [one_large_reply(folder / f"{number}{''.join(way)}", url, address, *way) for way in ways]
        print(
            f"  {name}, {len(body) / 2**20:.0f} MB:", medians(runs), f"most MB: {max(r['MB more'] for r in runs):.0f}"
        )


@contextmanager
def serving(media_type, body):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            self.send_response(200)
            self.send_header("Content-Type", media_type)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        do_POST = do_GET

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def one_large_reply(folder, url, address, door, method):
    execution = {"channel": "http", "method": method, "endpoint": address}
    schema = {"type": "object", "properties": {"sku": {"type": "string"}}}
    tool = {"name": "export", "input_schema": schema, "execution": execution, "gate": "none", "timeout": 120}

    async def export(port):
        began = time.perf_counter()
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        writer.write(rig.request(door, "export"))
        answer = await reader.readuntil(b"}")
        answer += await reader.read(1 << 20)
        assert b'"status":"ok"' in answer or b'"isError":false' in answer, answer[:500]
        writer.close()
        return time.perf_counter() - began

    async def beside_another_caller(port):
        exporting = asyncio.create_task(export(port))
        others = []
        while not exporting.done():
            others += await rig.call(port, "MCP", "read", 1, 0)
            await asyncio.sleep(0.02)
        return exporting.result(), max(others)

    with rig.gateway(folder, url, [tool]) as server:
        before = server.megabytes()
        cpu = server.cpu_s()
        took, slowest = uvloop.run(beside_another_caller(server.port))
        time.sleep(1.5)
        return {
            "s": took,
            "CPU s": server.cpu_s() - cpu,
            "MB more": server.megabytes("VmHWM") - before,
            "another caller's slowest call, ms": slowest * 1000,
        }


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
