"""SIGKILL at random moments, under writers that retry. REACH_TEST_KILLS sets how many, and REACH_TEST_SEED when."""

import itertools
import os
import random
import threading
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from support.upstream import Answer, schema
from support.waiting import until

KILLS = int(os.environ.get("REACH_TEST_KILLS", "3"))
SEED = int(os.environ.get("REACH_TEST_SEED", "1"))
TOOLS = ("keyed", "keyed", "keyed", "keyed", "gated", "gated", "gated")


def ledger(request):
    """Takes a moment, so that a kill finds writes in flight, and refuses one in ten."""
    number = request.json["n"]
    pause = random.Random(number).uniform(0, 0.04)
    return Answer({"n": number}, 422 if number % 10 == 0 else 200, after=pause)


class Writers:
    """Clients that repeat a request until it is answered, and remember every answer."""

    def __init__(self, server):
        self.server = server
        self.numbers = itertools.count(1)
        self.done = threading.Event()
        self.answers = defaultdict(list)
        self.retried = set()

    def write_on(self, tool):
        with self.server.client("bot", "mei") as agent, self.server.client("mei") as person:
            while not self.done.is_set():
                number = next(self.numbers)
                call = {"tool": tool, "args": {"n": number}, "idempotency_key": f"key-{number}"}
                answer = self.post(agent, number, "/v1/calls", call)
                if answer["status"] == "pending":
                    decision = {"approve": number % 7 != 0}
                    self.post(person, number, f"/v1/calls/{answer['action_id']}/decision", decision)
                    self.post(agent, number, "/v1/calls", call)

    def post(self, client, number, path, body):
        def answered():
            try:
                return client.post(path, json=body)
            except httpx.TransportError:
                self.retried.add(number)
                return None

        response = until(answered, 120)
        if response.status_code == 409 and number in self.retried:  # the decision counted before the kill
            return None
        assert response.status_code == 200, response.text
        self.answers[number].append(response.json())
        return response.json()


def stored_calls(server):
    calls = []
    page = {"limit": 200}
    with server.client("ada") as admin:
        while True:
            found = admin.get("/v1/calls", params=page).raise_for_status().json()
            calls += found["calls"]
            if not found["next"]:
                return calls
            page["cursor"] = found["next"]


def assert_true(call, times_sent):
    number = call["args"]["n"]
    status = call["status"]
    if status == "ok":
        assert (times_sent, call["output"]) == (1, {"n": number}) and number % 10, call
    elif status == "error":
        assert times_sent == 1 and number % 10 == 0, call
    elif status == "rejected":
        assert times_sent == 0 and number % 7 == 0, call
    else:
        assert (status, call["error"]["code"]) == ("unknown", "crashed"), call
    if call["tool"] == "gated" and status != "rejected":
        assert call["decision"]["approve"] and number % 7, call


@pytest.mark.timeout(180 + 30 * KILLS)
def test_no_write_is_repeated_forgotten_or_misreported(start_server, upstream, store):
    server = start_server(
        upstream.write("keyed", ledger, args=schema(n="integer"), gate="none", timeout=60),
        upstream.write("gated", ledger, args=schema(n="integer"), gate="confirm", timeout=60),
        store=store,
    )
    writers = Writers(server)
    chance = random.Random(SEED)
    with ThreadPoolExecutor(len(TOOLS)) as pool:
        running = [pool.submit(writers.write_on, tool) for tool in TOOLS]
        try:
            for _ in range(KILLS):
                enough = len(upstream.received) + chance.randint(5, 40)
                until(lambda: len(upstream.received) >= enough)  # noqa: B023
                time.sleep(chance.uniform(0, 0.1))
                server.stop()
                server.start()
        finally:
            writers.done.set()
        for writer in running:
            writer.result()
    server.stop()

    calls = stored_calls(server.start())
    sent = Counter(request.json["n"] for request in upstream.received)
    by_number = {call["args"]["n"]: call for call in calls}
    assert max(sent.values()) == 1
    assert len(calls) == len(by_number)
    assert sent.keys() <= by_number.keys() == writers.answers.keys()
    for number, call in by_number.items():
        assert_true(call, sent[number])
        for answer in writers.answers[number]:
            assert answer["action_id"] == call["action_id"]
            assert answer["status"] in ("pending", call["status"])
    statuses = Counter(call["status"] for call in calls)
    assert statuses["ok"] and writers.retried
    print(f"{KILLS} kills, {len(calls)} writes, {len(writers.retried)} retried, {len(sent)} sent: {dict(statuses)}")
