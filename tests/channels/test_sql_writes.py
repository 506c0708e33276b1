"""Writes, timeouts and lost connections."""

import asyncio
from contextlib import closing

import pytest

from support.databases import on
from support.faults import MARKER, Networked, Relay
from support.waiting import soon

ADD = "insert into stock values (:sku, 0)"
SKU = {"sku": "string"}
ONCE = {"max_attempts": 1}


async def test_a_write_commits_and_reports_its_rows(open_reach, db):
    reach = await open_reach(
        db.tool("raise", "update stock set qty = qty + 10 where qty >= :least", {"least": "integer"}),
        db.tool("add", f"{ADD} returning sku", SKU),
        db.tool("clear", "delete from stock returning sku", max_rows=2),
    )
    assert (await reach.call("raise", {"least": 2})).output == {"row_count": 2}
    assert (await reach.call("raise", {"least": 99})).output == {"row_count": 0}
    assert (await reach.call("add", {"sku": "新"})).output == [{"sku": "新"}]
    assert db.run("select qty from stock order by qty") == [(0,), (1,), (12,), (13,)]
    cleared = await reach.call("clear")
    assert len(cleared.output) == 2 and "partial" in cleared.flags and "4 rows" in cleared.summary
    assert db.run("select * from stock") == []


async def test_a_refused_write_leaves_nothing_and_takes_the_tools_words(open_reach, db):
    errors = dict.fromkeys(["SQLITE_CONSTRAINT_PRIMARYKEY", "23505", "1062"], "已存在")
    reach = await open_reach(db.tool("add", "insert into stock values ('Z', 0), (:sku, 0)", SKU, errors=errors))
    action = await reach.call("add", {"sku": "A"})
    assert action.status == "error" and "已存在" in action.summary
    assert (await reach.call("add", {"sku": "Y"})).output == {"row_count": 2}


@on("sqlite", "postgresql")
async def test_a_refused_commit_is_an_error(open_reach, db):
    db.run("create table lines (sku varchar(40) references stock (sku) deferrable initially deferred)")
    reach = await open_reach(db.tool("add", "insert into lines values (:sku)", SKU))
    assert [(await reach.call("add", {"sku": sku})).status for sku in "ZA"] == ["error", "ok"]
    assert db.run("select * from lines") == [("A",)]


async def test_a_write_that_waits_too_long_for_a_lock_never_happens(open_reach, db):
    reach = await open_reach(db.tool("zero", "update stock set qty = 0", keys={"timeout": 2}))
    db.run("begin", "update stock set qty = qty + 1")
    action = await reach.call("zero")
    db.run("rollback")
    assert action.status == "error" and "did not take effect" in action.summary
    if db.kind != "sqlite":
        await soon(lambda: not db.sessions())
    assert db.run("select sum(qty) from stock") == [(6,)]


@on("postgresql", "mysql")
@pytest.mark.parametrize("fault", ["hangs", "dies"])
async def test_a_write_lost_before_its_commit_is_an_error(open_reach, db, fault):
    with closing(Relay(Networked(db.port, None), fault)) as relay:
        reach = await open_reach(db.tool("add", ADD, SKU, keys={"timeout": 2}, url=db.at(relay.port)))
        assert (await reach.call("add", {"sku": MARKER})).status == "error"
        assert (await reach.call("add", {"sku": "Z"})).status == "ok"
    assert db.run("select sku from stock where qty = 0") == [("Z",)]


@on("mysql")
async def test_what_mysql_cannot_roll_back_is_unknown(open_reach, db):
    db.run("alter table stock engine = MyISAM")
    reach = await open_reach(db.tool("add", "insert into stock values ('Z', 0), (:sku, 0)", SKU))
    assert (await reach.call("add", {"sku": "A"})).status == "unknown"
    assert db.run("select sku from stock where qty = 0") == [("Z",)]


@on("mysql")
@pytest.mark.parametrize(
    ("setup", "query"),
    [
        ("create view v as select * from log", "insert into v values ('Z'), (:sku)"),
        ("create trigger t before insert on stock for each row insert into log values ('Z')", ADD),
        (
            "create function f() returns integer begin insert into log values ('Z'); return 1; end",
            "insert into stock values (:sku, f())",
        ),
    ],
)
async def test_so_is_what_it_cannot_roll_back_out_of_sight(open_reach, db, setup, query):
    db.run("create table log (sku varchar(40) primary key) engine = MyISAM", "insert into log values ('A')", setup)
    reach = await open_reach(db.tool("add", query, SKU))
    assert (await reach.call("add", {"sku": "A"})).status == "unknown"
    assert db.run("select count(*) from log") == [(2,)]


@on("mysql")
async def test_a_trigger_leaves_only_a_write_that_timed_out_in_doubt(open_reach, db):
    db.run("create table log (n integer) engine = MyISAM")
    db.run("create trigger t after insert on stock for each row insert into log values (1)")
    reach = await open_reach(db.tool("add", ADD, SKU, keys={"timeout": 3}))
    assert "did not take effect" in (await reach.call("add", {"sku": "A"})).summary
    db.run("begin", "select * from stock for update")
    assert (await reach.call("add", {"sku": "Z"})).status == "unknown"
    db.run("rollback")
    await soon(lambda: not db.sessions())


@on("mysql")
async def test_a_procedure_gives_its_rows(open_reach, db):
    db.run("create procedure p() begin update stock set qty = 0; select 1 as a; select 2 as b; end")
    reach = await open_reach(db.tool("p", "call p()"))
    assert (await reach.call("p")).output == [{"a": 1}]
    assert db.run("select sum(qty) from stock") == [(0,)]


async def test_a_timeout_stops_the_query(open_reach, db):
    db.run("create table n (n integer)", "insert into n values " + ", ".join(f"({n})" for n in range(1000)))
    slow = "select sum(a.n + b.n + c.n + d.n) from n a, n b, n c, n d"
    reach = await open_reach(db.tool("slow", slow, keys={"timeout": 1}, retry_policy=ONCE), db.tool("add", ADD, SKU))
    assert (await reach.call("slow")).error["code"] == "timeout"
    if db.kind != "sqlite":
        await soon(lambda: not db.sessions())
    assert (await reach.call("add", {"sku": "Z"})).status == "ok"  # which a reader of SQLite would block


@on("postgresql", "mysql")
async def test_connections_are_shared_bounded_and_replaced(open_reach, db):
    reach = await open_reach(db.tool("add", ADD, SKU))
    for sku in "XY":
        await reach.call("add", {"sku": sku})
    assert len(db.sessions()) == 1
    actions = await asyncio.gather(*(reach.call("add", {"sku": f"n{n}"}) for n in range(40)))
    assert {each.status for each in actions} == {"ok"} and len(db.sessions()) <= 10
    for session, _ in db.sessions():
        db.run(f"kill {session}" if db.kind == "mysql" else f"select pg_terminate_backend({session})")
    await soon(lambda: not db.sessions())
    assert (await reach.call("add", {"sku": "Z"})).status == "ok"
    assert db.run("select count(*) from stock") == [(46,)]


@on("sqlite")
async def test_sqlite_writers_take_turns(open_reach, db):
    reach = await open_reach(db.tool("add", "with x as (select :sku) insert into stock select *, 0 from x", SKU))
    actions = await asyncio.gather(*(reach.call("add", {"sku": f"n{n}"}) for n in range(30)))
    assert [each.output for each in actions] == [{"row_count": 1}] * 30
