"""Searches among a million calls: python benchmarks/finding.py [CALLS [POSTGRESQL_URL]]

The calls are stored in the format before the search index, so the run also times the upgrade. A PostgreSQL database
must be empty, and is left full.
"""

import random
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import httpx
import rig

from agent_reach.core.action import Action, timestamp
from agent_reach.core.ids import first_id_at
from agent_reach.core.jsontext import dumps
from agent_reach.store import rows
from agent_reach.store.engines import make_engine, store_url
from agent_reach.store.schema import upgrade
from agent_reach.store.tables import actions

CALLS = int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000
STORE = sys.argv[2] if len(sys.argv) > 2 else "sqlite:///store.db"
DAY = 86400
START = time.time() - 29 * DAY
USER_TOKEN = "token-of-the-benchmarks-user"
GOODS = ("不锈钢螺丝", "铜制垫片", "六角螺母", "hinge", "bracket", "washer")
REASONS = (None, "客户询问库存，请尽快答复", "The customer asked where the order is", "月底对账")


def made_up_call(number, chance):
    """One of 20 tools, for one of 200 users. One call in 100,000 is of a rare tool, for a rare user."""
    is_rare = number % 100_000 == 7
    at = START + 29 * DAY * number / CALLS
    order = f"SO-{number:07}"
    lines = [
        {"sku": str(chance.randrange(10**5)), "name": chance.choice(GOODS), "price": chance.randrange(10**5) / 100}
        for _ in range(5)
    ]
    output = {"order_id": order, "ref": f"{chance.getrandbits(64):x}", "state": "paid", "lines": lines}
    if number % 2:
        output["carrier"] = "overnight"
    return Action(
        action_id=f"{first_id_at('act', at)}{chance.getrandbits(48):012x}",
        trace_id=f"{chance.getrandbits(128):032x}",
        tool="rare" if is_rare else f"tool_{number % 20}",
        version="1",
        status="error" if number % 97 == 0 else "ok",
        args={"order_id": order, "quantity": chance.randrange(500), "email": f"buyer{number % 5000}@example.com"},
        output=output,
        summary=dumps(output),
        reason=f"客户催促{order}尽快发货" if is_rare else chance.choice(REASONS),
        user="rare" if is_rare else f"u{chance.randrange(200)}",
        agent="bot",
        timeline=[{"ts": timestamp(at), "stage": stage, "ok": True, "latency_ms": 1} for stage in ("admit", "execute")],
        created_at=at,
        updated_at=at,
    )


def fill(engine):
    with engine.connect() as connection:
        upgrade(connection, "0011")
        chance = random.Random(1)
        for first in range(0, CALLS, 20_000):
            calls = (made_up_call(number, chance) for number in range(first, min(first + 20_000, CALLS)))
            connection.exec_driver_sql("BEGIN")
            connection.execute(actions.insert(), [rows.to_row(call) for call in calls])
            connection.exec_driver_sql("COMMIT")


def scalar(engine, sql):
    with engine.connect() as connection:
        return connection.exec_driver_sql(sql).scalar()


def searches():
    """Each as its name, its token and its query."""
    admin = rig.ADMIN_TOKEN
    old_day = {"since": timestamp(START + DAY), "until": timestamp(START + 2 * DAY)}
    return [
        ("one old order", admin, {"q": "SO-0000123"}),
        ("a part of it", admin, {"q": "000123"}),
        ("two Chinese characters, rare", admin, {"q": "催促"}),
        ("an e-mail address", admin, {"q": "buyer4711@example.com"}),
        ("an absent order", admin, {"q": "SO-9999999"}),
        ("an absent character", admin, {"q": "龘"}),
        ("an absent phrase of common words", admin, {"q": '"customer order"'}),
        ("a value in every call", admin, {"q": "paid"}),
        ("the same, of a rare tool", admin, {"q": "paid", "tool": "rare"}),
        ("the same, as a user with few calls", USER_TOKEN, {"q": "paid"}),
        ("one letter, as that user", USER_TOKEN, {"q": "e"}),
        ("a common value and a common tool, never together", admin, {"q": "overnight", "tool": "tool_0"}),
        ("a common value on an old day", admin, {"q": "paid", **old_day}),
        ("an old day alone", admin, old_day),
        ("a rare tool alone", admin, {"tool": "rare"}),
    ]


def search(server, token, query):
    address = f"http://127.0.0.1:{server.port}/v1/calls"
    headers = {"Authorization": f"Bearer {token}"}
    answer = httpx.get(address, params=query, headers=headers, timeout=600, trust_env=False).raise_for_status()
    return len(answer.json()["calls"]), answer.elapsed.total_seconds() * 1000


def main(folder, url):
    engine = make_engine(store_url(STORE, folder))
    fill(engine)
    users = [{"name": "admin", "token": rig.ADMIN_TOKEN, "roles": ["admin"]}, {"name": "rare", "token": USER_TOKEN}]
    with rig.gateway(folder, url, store=STORE, users=users) as server:
        began = time.perf_counter()
        print(f"upgraded and answering after {server.start_s:.1f} s")
        print("meanwhile, one old order: {} found, {:.0f} ms".format(*search(server, *searches()[0][1:])), flush=True)
        while scalar(engine, "SELECT count(*) FROM facts WHERE name = 'search_backlog'"):
            time.sleep(1)
        time.sleep(3)
        index = scalar(engine, "SELECT sum(length(entries) + length(places)) FROM search_parts")
        print(f"indexed after {time.perf_counter() - began:.0f} s, in {index / CALLS:.0f} bytes a call")
        print(f"the server's peak memory: {server.megabytes('VmHWM'):.0f} MB")
        for name, token, query in searches():
            counts, times = zip(*(search(server, token, query) for _ in range(7)), strict=True)
            print(f"{name:50} {counts[0]:3} found, median {median(times):4.0f} ms, slowest {max(times):4.0f} ms")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, rig.shop() as address:
        main(Path(scratch), address)
