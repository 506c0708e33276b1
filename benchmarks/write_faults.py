"""Writes on three nodes, with kills, stalls, cut commits and a restart of the database.

Run it with `scripts/uv run --all-extras python benchmarks/write_faults.py [WRITES [SEED]]`. It starts a PostgreSQL of
its own. It fails if a write is applied twice or lost, if a status is untrue, or if the audit chain is broken.
"""

import asyncio
import json
import os
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter, defaultdict
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path

import aiohttp
import psycopg
import rig
import uvloop

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.people import token_of, write_config
from support.process import Server, cli
from support.store_relay import StoreRelay
from support.waiting import until, unused_port

WRITES = int(sys.argv[1]) if len(sys.argv) > 1 else 200_000
SEED = sys.argv[2] if len(sys.argv) > 2 else "1"
CALLERS = 48
#: Spread evenly over the run.
TROUBLES = ["kill", "stall", "kill", "freeze", "kill", "restart", "kill", "long stall", "kill", "stall", "kill"] * 2
#: Of the commits, for each of the relay's three faults.
CUT_SHARE = 0.001
KEY = {"REACH_SECRET_KEY": "the key that the three nodes share"}
received = Counter()
happened = Counter()


def fate(number):
    """Only a write with a key is refused, since one without may rightly be sent again after that."""
    luck = random.Random(f"{SEED} {number}").random()
    return "unanswered" if luck < 0.002 else "refused" if luck < 0.02 and number % 2 else "applied"


class Ledger(rig.Messages):
    def take(self, _, body):
        number = json.loads(body)["n"]
        received[number] += 1
        if fate(number) == "unanswered":
            self.transport.abort()
            return
        status = b"400 Bad Request" if fate(number) == "refused" else b"200 OK"
        head = b"HTTP/1.1 %b\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n" % (status, len(body))
        self.transport.write(head + body)


class OwnPostgres:
    def __init__(self, folder):
        self._user = "nobody" if os.geteuid() == 0 else None
        self._folder = folder
        folder.mkdir()
        if self._user:
            folder.parent.chmod(0o755)
            shutil.chown(folder, self._user)
        port = unused_port()
        self.url = f"postgresql://postgres@127.0.0.1:{port}/postgres"
        self._options = f"-p {port} -c listen_addresses=127.0.0.1 -c unix_socket_directories=''"
        self._run("initdb", "-U", "postgres", "-A", "trust", "-E", "UTF8")
        self.control("start")

    def control(self, verb):
        """A stop or a restart is immediate, as after a crash."""
        self._run("pg_ctl", verb, "-m", "immediate", "-t", "300", "-l", self._folder / "log", "-o", self._options)

    def _run(self, program, *words):
        folders = [os.environ["PATH"], *map(str, Path("/usr/lib/postgresql").glob("*/bin"))]
        command = [shutil.which(program, path=os.pathsep.join(folders)), "-D", self._folder, *words]
        subprocess.run(command, user=self._user, cwd="/", stdout=subprocess.DEVNULL, check=True)


def cut_some_commits(relay):
    luck = random.Random(SEED)

    def fault(_):
        if luck.random() > 3 * CUT_SHARE:
            return None
        kind = luck.choice(["unsent", "unanswered", "late"])
        happened[f"commit {kind}"] += 1
        relay.loop.call_later(luck.choice([0, 0.01, 2]), relay.deliver_late)
        return kind

    relay.fault = fault


def has_started(node):
    """A node that meets a fault as it starts exits, and is started again."""
    with suppress(AssertionError):
        return node.start()


def make_trouble(nodes, relay, postgres, told):
    luck = random.Random(SEED)
    for turn, trouble in enumerate(TROUBLES, 1):
        until(lambda turn=turn: len(told) >= WRITES * turn / (len(TROUBLES) + 2), 3600)
        node = luck.choice(nodes)
        happened[trouble] += 1
        print(f"{len(told):7} writes: {trouble}", flush=True)
        if trouble == "kill":
            node.stop()
            until(partial(has_started, node), 120)
        elif trouble == "restart":
            postgres.control("restart")
        elif trouble == "freeze":
            relay.freeze()
            time.sleep(7)
            relay.thaw()
        else:
            node.process.send_signal(signal.SIGSTOP)
            time.sleep(25 if trouble == "long stall" else 6)  # the long one outlasts its lease
            node.process.send_signal(signal.SIGCONT)


async def call_everything(nodes, told):
    """As careful clients do, each asks again until it hears what became of its write. Some ask two nodes at once."""
    luck = random.Random(SEED)
    numbers = iter(range(WRITES))
    headers = {"Authorization": f"Bearer {token_of('mei')}"}

    async def insist(session, number, answers):
        body = {"tool": "post", "args": {"n": number}, **({"idempotency_key": str(number)} if number % 2 else {})}
        while True:
            try:
                async with session.post(f"{luck.choice(nodes).url}/v1/calls", json=body) as reply:
                    answer = await reply.json()
            except (aiohttp.ClientError, TimeoutError):
                answer = {}
            code = (answer.get("error") or {}).get("code") if "status" in answer else "no answer"
            if "status" in answer:
                answers.append((answer["action_id"], answer["status"]))
            if answer.get("status") in ("ok", "unknown") or (answer.get("status") == "error" and received[number]):
                return
            happened[f"asked again after {code}"] += 1
            await asyncio.sleep(0.05)

    async def caller(session):
        for number in numbers:
            answers = []
            await asyncio.gather(*(insist(session, number, answers) for _ in range(1 + (luck.random() < 0.1))))
            told[number] = answers

    async with aiohttp.ClientSession(headers=headers, timeout=aiohttp.ClientTimeout(8)) as session:
        await asyncio.gather(*(caller(session) for _ in range(CALLERS)))


def judge(told, url):
    with psycopg.connect(url, autocommit=True) as store:
        until(lambda: not store.execute("SELECT 1 FROM actions WHERE status = 'running'").fetchone(), 90)
        stored = store.execute("SELECT (body::json #>> '{args,n}')::int, id, status FROM actions").fetchall()
    status_of = {action_id: status for _, action_id, status in stored}
    standing = defaultdict(list)
    for number, _, status in stored:
        if status in ("ok", "unknown"):
            standing[number].append(status)
    applied = {number for number, times in received.items() if times and fate(number) != "refused"}
    answers = [(number, *answer) for number, each in told.items() for answer in each]
    faults = {
        "sent twice": [number for number, times in received.items() if times > 1],
        "applied, and not on record once": [number for number in applied if len(standing[number]) != 1],
        "stored as ok, and not applied": [n for n, each in standing.items() if "ok" in each and n not in applied],
        "told ok, and not applied": [number for number, _, said in answers if said == "ok" and number not in applied],
        "told, and lost": [key for _, key, said in answers if said in ("ok", "unknown") and key not in status_of],
        "told ok, and stored as failed": [
            key for _, key, said in answers if said == "ok" and status_of.get(key) == "error"
        ],
        "told failed, and applied by that call": [
            key
            for number, key, said in answers
            if said == "error" and number in applied and status_of.get(key) in ("ok", "unknown")
        ],
    }
    print(f"{len(told)} writes, {len(applied)} applied; stored: {dict(Counter(status_of.values()))}")
    for name, found in faults.items():
        print(f"{name}: {len(found)} {found[:5] or ''}")
    return len(told) == WRITES and not any(faults.values())


async def main(folder, stack):
    postgres = OwnPostgres(folder / "postgres")
    stack.callback(postgres.control, "stop")
    relay = stack.enter_context(StoreRelay(postgres.url))
    ledger = await asyncio.get_running_loop().create_server(Ledger, "127.0.0.1", 0)
    tool = {
        "name": "post",
        "gate": "none",
        "duplicate": {"within_s": 86400},
        "input_schema": {"type": "object", "properties": {"n": {"type": "integer"}}},
        "execution": {
            "channel": "http",
            "method": "POST",
            "endpoint": f"http://127.0.0.1:{ledger.sockets[0].getsockname()[1]}/",
        },
    }
    settings = {"store": relay.url, "breaker": {"failures": 1000}}
    nodes = [Server(write_config(folder / name, [tool], **settings), env=KEY).start() for name in "abc"]
    for node in nodes:
        stack.callback(node.stop)
    cut_some_commits(relay)
    told = {}
    began = time.monotonic()
    trouble = threading.Thread(target=make_trouble, args=(nodes, relay, postgres, told), daemon=True)
    trouble.start()
    await call_everything(nodes, told)
    await asyncio.to_thread(trouble.join)
    print(f"{time.monotonic() - began:.0f} s; {dict(sorted(happened.items()))}")
    is_right = await asyncio.to_thread(judge, told, postgres.url)
    verified = cli("audit", "verify", "--config", write_config(folder / "check", [], store=postgres.url), env=KEY)
    print(verified.stdout, verified.stderr)
    return is_right and verified.returncode == 0


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as everything:
        sys.exit(not uvloop.run(main(Path(scratch), everything)))
