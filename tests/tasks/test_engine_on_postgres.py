import signal
import threading
from urllib.parse import urlsplit

import pytest
from sqlalchemy.exc import DBAPIError

from agent_reach.store.engines import store_url
from agent_reach.tasks.engine_pool import EnginePool
from support.errands import TRIP, errand_tools, reaches, sent, start_trip
from support.faults import Networked, Relay
from support.waiting import until


@pytest.fixture
def engine(postgres_url, tmp_path):
    pool = EnginePool(store_url(postgres_url, tmp_path))
    yield pool.engine
    pool.close()


def run(engine, sql):
    with engine.begin() as connection:
        result = connection.exec_driver_sql(sql)
        return result.scalar() if result.returns_rows else None


def test_a_connection_that_has_become_read_only_is_dropped(engine):
    run(engine, "SET default_transaction_read_only = on")
    with pytest.raises(DBAPIError) as refusal:
        run(engine, "CREATE TABLE written (n integer)")
    assert refusal.value.connection_invalidated
    run(engine, "CREATE TABLE written (n integer)")


def test_a_connection_keeps_nothing_in_its_session(engine):
    with engine.begin() as connection:
        assert {connection.exec_driver_sql("SELECT %s::integer", (1,)).scalar() for _ in range(10)} == {1}
        assert connection.exec_driver_sql("SELECT count(*) FROM pg_prepared_statements").scalar() == 0
        assert connection.exec_driver_sql("SHOW idle_in_transaction_session_timeout").scalar() == "5s"
    with engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
        assert connection.exec_driver_sql("SELECT count(*) FROM pg_settings WHERE source = 'session'").scalar() == 0


def test_a_frozen_database_lets_a_node_with_tasks_stop(start_server, upstream, postgres_url):
    thawed = threading.Event()
    thawed.set()
    port = urlsplit(postgres_url).port
    relay = Relay(Networked(port, None, lambda _: not thawed.wait()), None)
    store = postgres_url.replace(f":{port}", f":{relay.port}")
    server = start_server(*errand_tools(upstream, charge={"gate": "confirm"}), workflows={"trip": TRIP}, store=store)
    mei = server.client("mei")
    task_id = start_trip(mei)
    (waiting,) = until(lambda: mei.get("/v1/calls?status=pending").json()["calls"])
    thawed.clear()
    try:
        assert mei.get(f"/v1/tasks/{task_id}").status_code == 503
        server.stop(signal.SIGTERM)
    finally:
        thawed.set()
    server.start().client("mei").post(f"/v1/calls/{waiting['action_id']}/decision", json={"approve": True})
    reaches(server.client("mei"), task_id, "completed")
    assert sent(upstream) == ["book", "charge", "deliver"]
    server.stop()
    relay.close()
