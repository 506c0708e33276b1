"""CPU for a warm sandboxed call, against a plain HTTP call: python benchmarks/sandbox.py [CALLS]

Linux only. It counts the gateway and its workers, and leaves out the upstream.
"""

import asyncio
import json
import multiprocessing
import os
import socket
import statistics
import sys
import tempfile
import time
from pathlib import Path

from aiohttp import web

from agent_reach import Reach

#: Many short rounds, so that a change in the machine's load falls on each kind of call alike.
ROUNDS = 30
CONNECTOR = """
from agent_reach import ReachConnector, Result

class Stock(ReachConnector):
    idempotent = True

    async def handle(self, ctx, req):
        async with self.session.get(req.args["url"], headers=ctx.get_credential("shop").headers) as reply:
            return Result(raw=await reply.json())
"""


def upstream(listener: socket.socket) -> None:
    async def stock(_: web.Request) -> web.Response:
        return web.json_response({"sku": "87234", "stock": 156})

    app = web.Application()
    app.router.add_get("/", stock)
    web.run_app(app, sock=listener, print=None, access_log=None)


def workers_cpu(pid: int, skip: int) -> float:
    total = 0.0
    for listing in Path(f"/proc/{pid}/task").glob("*/children"):
        for child in set(map(int, listing.read_text().split())) - {skip}:
            threads = Path(f"/proc/{child}/task").glob("*/schedstat")
            total += sum(int(each.read_text().split()[0]) for each in threads) / 1e9 + workers_cpu(child, skip)
    return total


def configure(folder: Path, url: str) -> Path:
    (folder / "stock").mkdir()
    (folder / "stock/connector.py").write_text(CONNECTOR)
    connector = {"connector": "stock", "credential": "shop", "allowed_domains": [url]}
    registry = [
        {"name": "http", "execution": {"channel": "http", "endpoint": url, "credential": "shop"}},
        {"name": "trusted", "trusted": True, **connector},
        {"name": "sandboxed", **connector},
    ]
    settings = {"credentials": {"shop": {"bearer": "benchmark-token"}}, "semantic_router": {"enabled": False}}
    (folder / "config.json").write_text(json.dumps({**settings, "registry": registry}))
    return folder / "config.json"


async def measure(config: Path, url: str, calls: int, server: int) -> None:
    def cpu() -> float:
        return time.process_time() + workers_cpu(os.getpid(), server)

    costs: dict[str, list[float]] = {"http": [], "trusted": [], "sandboxed": []}
    async with Reach.from_config(config) as reach:
        for _ in range(ROUNDS + 1):  # the first warms up
            for name, rounds in costs.items():
                began = cpu()
                for _ in range(calls):
                    action = await reach.call(name, {"url": url})
                    assert action.status == "ok", action.summary
                rounds.append((cpu() - began) / calls * 1000)
    medians = {name: statistics.median(rounds[1:]) for name, rounds in costs.items()}
    for name, cost in medians.items():
        print(f"{name:10} {cost:.2f} ms of CPU a call ({cost / medians['http']:.2f} x http)")


if __name__ == "__main__":
    with socket.create_server(("127.0.0.1", 0)) as listener, tempfile.TemporaryDirectory() as folder:
        address = f"http://127.0.0.1:{listener.getsockname()[1]}"
        process = multiprocessing.Process(target=upstream, args=(listener,), daemon=True)
        process.start()
        count = int(sys.argv[1]) if len(sys.argv) > 1 else 100
        asyncio.run(measure(configure(Path(folder), address), address, count, process.pid or 0))
