import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from support.errands import TRIP, errand_tools, reaches, sent, start_trip
from support.line import Line
from support.people import write_config
from support.process import Server, cli
from support.upstream import Answer
from support.waiting import until


@pytest.fixture
def start_node(start_server, upstream, postgres_url, tmp_path):
    tools = errand_tools(upstream, charge={"timeout": 120})

    def start(name, **keys):
        return start_server(*tools, folder=tmp_path / name, workflows={"trip": TRIP}, **{"store": postgres_url, **keys})

    return start


def test_nodes_start_together_on_an_empty_database(start_node, upstream):
    with ThreadPoolExecutor() as pool:
        clients = [node.client("mei") for node in pool.map(start_node, "abc")]
        (task_id,) = set(pool.map(lambda client: start_trip(client, idempotency_key="k"), clients))
    reaches(clients[0], task_id, "completed")
    assert sent(upstream) == ["book", "charge", "deliver"]


def test_a_stalled_nodes_task_goes_on_and_it_sends_nothing_when_it_wakes(start_node, upstream):
    a = start_node("a")
    gate = threading.Event()
    upstream.answer("charge", Answer({}, after=gate))
    task_id = start_trip(a.client("mei"))
    until(lambda: upstream.got("charge"))
    a.process.send_signal(signal.SIGSTOP)
    gate.set()
    mei = start_node("b").client("mei")
    charge = reaches(mei, task_id, "paused")["steps"][1]
    mei.post(f"/v1/calls/{charge['action_id']}/resolution", json={"applied": True})
    mei.post(f"/v1/tasks/{task_id}/resume")
    reaches(mei, task_id, "completed")
    a.process.send_signal(signal.SIGCONT)
    reaches(mei, start_trip(a.client("mei"), "R2"), "completed")
    assert a.stop(signal.SIGTERM) == 0
    assert sent(upstream) == ["book", "charge", "deliver"] * 2


def test_writes_are_refused_unsent_while_the_database_is_away(start_node, upstream, postgres_url):
    with closing(Line(postgres_url)) as line:
        mei = start_node("a", store=line.url).client("mei")
        reaches(mei, start_trip(mei), "completed")
        line.cut()
        refused = mei.post("/v1/calls", json={"tool": "book", "args": {"ref": "X"}}).json()
        assert (refused["error"]["code"], len(sent(upstream))) == ("store_unavailable", 3)
        assert mei.post("/v1/calls", json={"tool": "look"}).json()["status"] == "ok"
        line.restore()
        reaches(mei, start_trip(mei, "R2"), "completed")


def workers_of(server):
    children = Path(f"/proc/{server.process.pid}/task/{server.process.pid}/children").read_text().split()
    return {int(pid) for pid in children if "spawn_main" in Path(f"/proc/{pid}/cmdline").read_text()}


@pytest.mark.skipif(not Path("/proc/thread-self/children").exists(), reason="needs Linux")
@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_a_worker_that_dies_is_replaced_and_none_outlives_the_server(start_node, how):
    server = start_node("a", options=["--workers", "2"])
    first = workers_of(server)
    os.kill(min(first), signal.SIGKILL)
    reaches(mei := server.client("mei"), start_trip(mei), "completed")
    now = until(lambda: len(found := workers_of(server)) == 2 and found != first and found)
    assert server.stop(how) == (0 if how == signal.SIGTERM else -how)

    def is_running(pid):
        try:
            return bool(Path(f"/proc/{pid}/cmdline").read_text())
        except OSError:
            return False

    until(lambda: not any(map(is_running, now)), 60)


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_to_the_whole_group_lets_a_step_finish_quietly(upstream, postgres_url, tmp_path, how):
    config = write_config(tmp_path, errand_tools(upstream), workflows={"trip": TRIP}, store=postgres_url)
    server = Server(config, "--workers", "2").start(start_new_session=True)
    upstream.answer("charge", Answer({}, after=1))
    try:
        start_trip(server.client("mei"))
        until(lambda: upstream.got("charge"))
        os.killpg(server.process.pid, how)
        assert server.process.wait(90) == 0
    finally:
        server.stop()
    said = server.log.read_text("utf-8")
    assert "Traceback" not in said
    assert any('"charge"' in line and '"ok"' in line for line in said.splitlines())


def test_workers_are_refused_on_sqlite(tmp_path):
    refused = cli("serve", "--workers", 2, "--config", write_config(tmp_path, []))
    assert (refused.returncode, "needs store: postgresql" in refused.stderr) == (1, True)
