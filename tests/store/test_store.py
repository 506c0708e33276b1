"""The store's format, its opening, and group commit."""

import asyncio
from contextlib import contextmanager

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from agent_reach.core.errors import StoreUnavailable
from agent_reach.credentials.cipher import audit_key_of
from agent_reach.store.cursor import insert_into
from agent_reach.store.database import Database
from agent_reach.store.engines import make_engine, store_url
from agent_reach.store.schema import upgrade
from agent_reach.store.tables import metadata, tallies
from support.people import write_config
from support.process import cli


@contextmanager
def connected(store, folder):
    engine = make_engine(store_url(store, folder))
    with engine.connect() as connection:
        yield connection
    engine.dispose()


@pytest.mark.parametrize("earlier", [None, "0001"])
async def test_migrations_give_exactly_the_tables_of_a_new_store(open_reach, store, tmp_path, earlier):
    if earlier:
        with connected(store, tmp_path) as connection:
            upgrade(connection, earlier)
    await open_reach(store=store)
    with connected(store, tmp_path) as connection:
        context = MigrationContext.configure(connection, opts={"version_table": "store_version"})
        assert compare_metadata(context, metadata) == []


async def test_a_store_from_a_newer_release_is_refused_and_left_alone(open_reach, store, tmp_path):
    await open_reach(store=store)
    with connected(store, tmp_path) as connection:
        connection.exec_driver_sql("UPDATE store_version SET version_num = '9999'")
        with pytest.raises(StoreUnavailable, match="newer release"):
            await open_reach(store=store)
        assert connection.exec_driver_sql("SELECT version_num FROM store_version").scalar() == "9999"


async def test_a_file_that_is_no_store_is_refused_and_left_alone(open_reach, tmp_path):
    (tmp_path / "notes.db").write_text("my notes\n" * 100)
    with pytest.raises(StoreUnavailable, match=r"notes\.db.*not a database"):
        await open_reach(store="sqlite:///notes.db")
    assert (tmp_path / "notes.db").read_text() == "my notes\n" * 100


async def test_gateways_in_one_process_open_an_empty_store_together(open_reach, upstream, store):
    tool = upstream.write("order", gate="none")
    gateways = await asyncio.gather(*(open_reach(tool, store=store) for _ in range(4)))
    calls = await asyncio.gather(*(each.call("order", idempotency_key="k") for each in gateways))
    assert {(call.action_id, call.status) for call in calls} == {(calls[0].action_id, "ok")}
    assert len(upstream.received) == 1


async def test_gateways_in_one_process_open_different_empty_stores_together(open_reach):
    gateways = await asyncio.gather(*(open_reach(store=f"sqlite:///{number}.db") for number in range(6)))
    assert [await each.calls() for each in gateways] == [[]] * 6


async def test_processes_open_an_empty_store_together(upstream, store, tmp_path):
    config = write_config(tmp_path, [upstream.tool("stock")], store=store)
    runs = await asyncio.gather(*(asyncio.to_thread(cli, "call", "stock", "{}", "--config", config) for _ in range(3)))
    assert [run.returncode for run in runs] == [0] * 3, [run.stderr for run in runs]


async def test_one_failing_write_spoils_no_other_in_its_group(store, tmp_path):
    def adding(*names):
        rows = [{"action_id": name, "subject": "s", "created_at": 0} for name in names]
        return lambda cursor: cursor.run_many(insert_into(tallies), rows)

    database = Database(store_url(store, tmp_path), audit_key_of(tmp_path))
    await database.open()
    group = [database.write(work) for work in (adding("a"), adding("b", "b"), adding("c"))]
    outcomes = await asyncio.gather(*group, return_exceptions=True)
    stored = await database.read(lambda cursor: cursor.all(tallies.select()))
    await database.close()
    assert [type(each) for each in outcomes] == [type(None), StoreUnavailable, type(None)]
    assert sorted(row[0] for row in stored) == ["a", "c"]
