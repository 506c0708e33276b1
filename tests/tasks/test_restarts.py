import json
import signal
import threading

import pytest

from support.errands import BOOK, TRIP, errand_tools, reaches, sent, start_trip
from support.people import write_config
from support.process import Server, cli
from support.upstream import Answer
from support.waiting import until


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM])
def test_a_waiting_task_keeps_its_definition_across_a_restart(start_server, upstream, tmp_path, store, how):
    tools = errand_tools(upstream, charge={"gate": "confirm"})
    server = start_server(*tools, workflows={"trip": TRIP}, store=store)
    mei = server.client("mei")
    task_id = start_trip(mei)
    (waiting,) = until(lambda: mei.get("/v1/calls?status=pending").json()["calls"])
    server.stop(how)
    write_config(tmp_path, tools, workflows={"trip": {"steps": [BOOK]}}, store=store)
    assert cli("approve", waiting["action_id"], "--config", server.config).returncode == 0
    reaches(server.start().client("mei"), task_id, "completed")
    assert sent(upstream) == ["book", "charge", "deliver"]


def test_a_crash_while_undoing_sends_nothing_twice(start_server, upstream):
    server = start_server(*errand_tools(upstream), workflows={"trip": TRIP})
    gate = threading.Event()
    upstream.answer("deliver", Answer(status=400))
    upstream.answer("refund", Answer({}, after=gate))
    task_id = start_trip(server.client("mei"))
    until(lambda: upstream.got("refund"))
    server.stop()
    gate.set()
    assert "may have been undone" in reaches(server.start().client("mei"), task_id, "paused")["reason"]
    assert sent(upstream) == ["book", "charge", "deliver", "refund"]


def test_a_command_leaves_its_task_for_a_server(upstream, tmp_path):
    config = write_config(tmp_path, errand_tools(upstream), workflows={"trip": TRIP})
    task = json.loads(cli("task", "start", "trip", '{"ref": "C"}', "--json", "--config", config).stdout)
    assert "pending" in cli("task", "list", "--config", config).stdout
    assert sent(upstream) == []
    server = Server(config).start()
    try:
        assert cli("task", "show", task["task_id"], "--wait", 60, "--config", config).stdout.startswith("completed")
    finally:
        server.stop()
