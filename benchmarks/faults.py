"""500 tasks on two nodes, with failing steps, SIGKILL, one SIGSTOP and one cut of the database's connections.

Run it with `scripts/uv run --all-extras python benchmarks/faults.py [SEED]`. It needs the tests' PostgreSQL and Redis.
"""

import os
import random
import signal
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

import httpx
import psycopg

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.errands import TRIP, errand_tools
from support.people import write_config
from support.process import Server
from support.upstream import HANG_UP, Answer, Upstream
from support.waiting import until

TASKS = 500
KILLS = 6
POSTGRES = os.environ.get("REACH_TEST_POSTGRES", "postgresql://postgres@127.0.0.1:5432/postgres")
REDIS = os.environ.get("REACH_TEST_REDIS", "redis://127.0.0.1:6379/0")
SEED = sys.argv[1] if len(sys.argv) > 1 else "1"


def unreliable(request):
    luck = random.Random(f"{SEED} {request.path} {request.body}").random()
    refusals = 0.15 if request.path == "/deliver" else 0.03
    return HANG_UP if luck < 0.01 else Answer(request.json, 400 if luck < 0.01 + refusals else 200, after=0.3)


def post_tasks(nodes):
    """As a careful client does: a request that goes unanswered is sent to the other node, with the same key."""

    def post(number):
        body = {"workflow": "trip", "input": {"ref": f"R{number}"}, "idempotency_key": str(number)}
        with suppress(httpx.HTTPError), random.choice(nodes).client("mei") as client:
            return client.post("/v1/tasks", json=body, timeout=2).json().get("task_id")

    with ThreadPoolExecutor(32) as pool:
        posts = []
        for number in range(TASKS):
            posts.append(pool.submit(until, lambda number=number: post(number), 120))
            time.sleep(0.16)
        return {each.result(): f"R{number}" for number, each in enumerate(posts)}


def make_trouble(nodes, admin, database):
    luck = random.Random(SEED)
    for turn in range(KILLS):
        time.sleep(luck.uniform(3, 6))
        node = luck.choice(nodes)
        node.stop()
        node.start()
        if turn == 1:
            time.sleep(5)
            nodes[0].process.send_signal(signal.SIGSTOP)
            time.sleep(28)  # past its lease
            nodes[0].process.send_signal(signal.SIGCONT)
        elif turn == 3:
            admin.execute("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = %s", [database])


def judge(tasks, refs, upstream):
    sent = Counter((each.path[1:], each.json["ref"]) for each in upstream.received)
    applied = {(each.path[1:], each.json["ref"]) for each in upstream.received if unreliable(each).status == 200}
    wrong = []
    for task in tasks:
        did = {tool for tool, ref in applied if ref == refs[task["task_id"]]}
        right = {
            "completed": did == {"book", "charge", "deliver"},
            "compensated": did in (set(), {"book", "unbook"}, {"book", "charge", "refund", "unbook"}),
            "paused": bool(task["reason"]),
        }
        wrong += [] if right[task["state"]] else [(task, did)]
    twice = [write for write, times in sent.items() if times > 1]
    print(f"{len(tasks)} tasks: {dict(Counter(task['state'] for task in tasks))}")
    reasons = Counter(" ".join(task["reason"].split()[2:5]) for task in tasks if task["state"] == "paused")
    print(f"paused, by reason: {dict(reasons)}")
    print(f"{sent.total()} writes; sent twice: {twice}; tasks that disagree with what was applied: {wrong}")
    return len(tasks) == TASKS and not (twice or wrong)


def run(folder, upstream, admin, database):
    tools = errand_tools(upstream)
    for tool in tools:
        upstream.answer(tool["name"], unreliable)
    settings = {"store": f"{POSTGRES.rpartition('/')[0]}/{database}", "redis": REDIS, "workflows": {"trip": TRIP}}
    nodes = [Server(write_config(folder / name, tools, **settings)).start() for name in "ab"]
    try:
        with ThreadPoolExecutor() as pool:
            posting = pool.submit(post_tasks, nodes)
            make_trouble(nodes, admin, database)
            refs = posting.result()
        with nodes[0].client("ada") as client:

            def at_rest():
                time.sleep(1)
                tasks = client.get("/v1/tasks?limit=500").json()["tasks"]
                return all(task["state"] in ("completed", "compensated", "paused") for task in tasks) and tasks

            return judge(until(at_rest, 180), refs, upstream)
    finally:
        for node in nodes:
            node.stop()


def main():
    database = f"reach_faults_{os.urandom(4).hex()}"
    with psycopg.connect(POSTGRES, autocommit=True) as admin, closing(Upstream()) as upstream:
        admin.execute(f"CREATE DATABASE {database}")
        try:
            with tempfile.TemporaryDirectory() as folder:
                return run(Path(folder), upstream, admin, database)
        finally:
            admin.execute(f"DROP DATABASE {database} WITH (FORCE)")


if __name__ == "__main__":
    sys.exit(not main())
