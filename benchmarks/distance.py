"""Writes to a PostgreSQL that is 5 ms away, beside another release: python benchmarks/distance.py [COMMIT [ROUNDS]]

It installs that commit in an environment of its own, and needs the tests' PostgreSQL. Each figure is a median.
"""

import asyncio
import os
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import ExitStack, contextmanager
from pathlib import Path
from statistics import median

import psycopg
import rig
import uvloop

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT / "tests"))
from support.store_relay import StoreRelay  # noqa: E402

COMMIT = sys.argv[1] if len(sys.argv) > 1 else "94a4b03"
ROUNDS = int(sys.argv[2]) if len(sys.argv) > 2 else 5
POSTGRES = os.environ.get("REACH_TEST_POSTGRES", "postgresql://postgres@127.0.0.1:5432/postgres")
DELAY_S = 0.005
#: Round trips are counted by how much longer a write takes at this distance.
FAR_S = 0.055
CALLERS = 64
SECONDS = 3


def install(folder):
    folder.mkdir()
    archive = subprocess.run(["git", "archive", COMMIT], cwd=ROOT, capture_output=True, check=True).stdout
    subprocess.run(["tar", "-x"], cwd=folder, input=archive, check=True)
    plain = {name: value for name, value in os.environ.items() if name != "VIRTUAL_ENV"}
    sync = ["sync", "-q", "--project", folder, "--all-extras", "--frozen", "--no-dev"]
    subprocess.run([ROOT / "scripts" / "uv", *sync], env=plain, check=True)
    return folder / ".venv" / "bin" / "python"


@contextmanager
def empty_database():
    name = f"reach_distance_{os.urandom(4).hex()}"
    with psycopg.connect(POSTGRES, autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {name}")
        try:
            yield f"{POSTGRES.rpartition('/')[0]}/{name}"
        finally:
            admin.execute(f"DROP DATABASE {name} WITH (FORCE)")


def write(port, callers, seconds):
    return uvloop.run(rig.call(port, "REST", "write", callers, seconds))


def writes_a_second(nodes):
    async def load():
        loads = (rig.call(node.port, "REST", "write", CALLERS // len(nodes), SECONDS) for node in nodes)
        return sum(map(len, await asyncio.gather(*loads)))

    began = time.perf_counter()
    return uvloop.run(load()) / (time.perf_counter() - began)


def round_trips(node, relay):
    near = median(write(node.port, 1, 1))
    relay.delay_s = FAR_S
    far = median(write(node.port, 1, SECONDS))
    relay.delay_s = DELAY_S
    return (far - near) / (FAR_S - DELAY_S)


def main(folder, url, stack):
    os.environ["REACH_SECRET_KEY"] = "the key of the benchmark's nodes"
    clusters = {}
    for name, python in {COMMIT: install(folder / "release"), "this one": sys.executable}.items():
        relay = stack.enter_context(StoreRelay(stack.enter_context(empty_database()), DELAY_S))
        nodes = [rig.gateway(folder / f"{name} {n}", url, python=python, store=relay.url) for n in range(2)]
        clusters[name] = (relay, [stack.enter_context(node) for node in nodes])
        writes_a_second(nodes)
    runs = defaultdict(list)
    for _ in range(ROUNDS):
        for name, (relay, nodes) in clusters.items():
            runs["writes a second, one node", name].append(writes_a_second(nodes[:1]))
            runs["writes a second, two nodes", name].append(writes_a_second(nodes))
            runs["round trips for one caller's write", name].append(round_trips(nodes[0], relay))
    for (case, name), figures in sorted(runs.items()):
        print(f"{case:36} {name:10} {median(figures):8.1f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, rig.shop() as address, ExitStack() as everything:
        main(Path(scratch), address, everything)
