import os
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import unquote, urlsplit

import pytest

from support.brokers import OwnBroker
from support.errands import TRIP, errand_tools, reaches, sent, start_trip

#: Each transaction of a client goes to another of the server's sessions.
SETTINGS = """
[databases]
* = {server}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = any
pool_mode = transaction
default_pool_size = 8
server_round_robin = 1
"""
TRIPS = 10


@pytest.fixture
def pooled_url(postgres_url, tmp_path):
    url = urlsplit(postgres_url)
    login = {"host": url.hostname, "port": url.port, "user": url.username, "password": url.password}
    server = " ".join(f"{name}='{unquote(str(value))}'" for name, value in login.items() if value)

    def command(port):
        settings = tmp_path / "pgbouncer.ini"
        settings.write_text(SETTINGS.format(server=server, port=port))
        return ["--user", "nobody", settings] if os.geteuid() == 0 else [settings]

    with OwnBroker("pgbouncer", command) as pgbouncer:
        yield url._replace(netloc=f"{url.username}@127.0.0.1:{pgbouncer.port}").geturl()


def test_calls_and_tasks_run_through_pgbouncer_in_transaction_mode(pooled_url, start_server, upstream):
    server = start_server(*errand_tools(upstream), workflows={"trip": TRIP}, store=pooled_url)
    mei = server.client("mei")

    def call_and_start(number):
        call = mei.post("/v1/calls", json={"tool": "deliver", "args": {"ref": f"call {number}"}}).json()
        assert call["status"] == "ok"
        return start_trip(mei, f"trip {number}")

    with ThreadPoolExecutor(4) as threads:
        task_ids = list(threads.map(call_and_start, range(TRIPS)))
    for task_id in task_ids:
        reaches(mei, task_id, "completed")
    assert sorted(sent(upstream)) == sorted(["book", "charge", "deliver", "deliver"] * TRIPS)
