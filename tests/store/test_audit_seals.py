"""The audit chain's key: who may write to the store cannot forge it."""

import json
import time
from hashlib import sha256

import pytest
from sqlalchemy import text
from sqlalchemy.exc import DBAPIError

from agent_reach.core.errors import ReachError
from agent_reach.credentials.cipher import audit_key_of
from agent_reach.store import chain
from agent_reach.store.audit import Audit
from agent_reach.store.audit.linking import Linker
from agent_reach.store.audit.pruning import prune_chain
from agent_reach.store.audit.walk import BrokenChain
from agent_reach.store.cursor import AuditRecord
from agent_reach.store.database import Database
from agent_reach.store.engines import make_engine, store_url
from agent_reach.store.schema import upgrade
from support.people import write_config
from support.process import cli

OLD_RECORD = '{"ts":"2020-01-01T00:00:00.000Z","event":"secret_set","name":"%s"}'


@pytest.fixture
def sql(store, tmp_path):
    with make_engine(store_url(store, tmp_path)).connect() as connection:
        yield connection


@pytest.fixture
async def node(store, tmp_path):
    """`await node(name)` opens the store from a folder of that name, which has its own key file."""
    opened = []

    async def start(name, key=None):
        folder = tmp_path / name
        folder.mkdir(exist_ok=True)
        if key:
            (folder / ".env").write_text(f"REACH_SECRET_KEY={key}\n")
        opened.append(Database(store_url(store, tmp_path), audit_key_of(folder)))
        await opened[-1].open()
        return opened[-1]

    yield start
    for database in opened:
        await database.close()


async def record(database, *names):
    for name in names:
        await database.write(lambda cursor, name=name: chain.append_event(cursor, "secret_set", name=name))


def rehash(sql, also=""):
    link = chain.GENESIS
    for seq, body in sql.execute(text("SELECT seq, body FROM audit ORDER BY seq")).all():
        link = sha256((link + body).encode()).hexdigest()
        sql.execute(text(f"UPDATE audit SET hash = :link {also} WHERE seq = :seq"), {"link": link, "seq": seq})


def append_as_format_0007(sql, name):
    seq, link = sql.execute(text("SELECT seq, hash FROM audit ORDER BY seq DESC")).first() or (0, chain.GENESIS)
    row = {"seq": seq + 1, "body": OLD_RECORD % name, "hash": sha256((link + OLD_RECORD % name).encode()).hexdigest()}
    sql.execute(text("INSERT INTO audit (seq, body, hash) VALUES (:seq, :body, :hash)"), row)


@pytest.mark.parametrize("key", [None, "the shared key"])
@pytest.mark.parametrize(("seals", "said"), [("", "record 2 was changed"), (", seal = NULL", "record 1 lacks")])
async def test_a_chain_that_was_hashed_anew_is_found(node, sql, key, seals, said):
    database = await node("a", key)
    await record(database, "A", "B", "C")
    await Audit(database).verify()
    sql.execute(text("""UPDATE audit SET body = replace(body, '"B"', '"X"')"""))
    rehash(sql, seals)
    await record(database, "D")  # a true record on top vouches for nothing
    await prune_chain(database, time.time() + 0.01)  # nor does retention
    with pytest.raises(BrokenChain, match=said):
        await Audit(database).verify()


async def test_records_under_another_key_are_found_until_they_are_sealed(node):
    first = await node("a", "the first key")
    await record(first, "A", "B")
    head = (await Audit(first).verify()).head
    second = await node("b", "the second key")
    await record(second, "C")
    with pytest.raises(BrokenChain, match="record 1 lacks this secret key's seal"):
        await Audit(second).verify()
    with pytest.raises(ReachError, match="cannot be checked without"):
        await Audit(await node("keyless")).verify()
    assert await Audit(second).seal(head) == 2
    assert (await Audit(second).verify()).records == 4


async def test_a_key_file_still_counts_once_a_key_is_given(node):
    await record(before := await node("a"), "A")
    await Audit(before).verify()
    await record(after := await node("a", "the shared key"), "B")
    assert (await Audit(after).verify()).records == 2


@pytest.mark.parametrize("store", ["postgresql"], indirect=True)
async def test_a_forged_record_in_the_queue_is_not_sealed(node, sql):
    database = await node("a", "the shared key")
    await record(database, "A")
    sql.execute(text("INSERT INTO audit_queue (body, seal) SELECT replace(body, 'A', 'X'), seal FROM audit_queue"))
    with pytest.raises(BrokenChain, match="record 2 was changed"):
        await Audit(database).verify()


@pytest.mark.parametrize("store", ["postgresql"], indirect=True)
async def test_looking_with_a_wrong_key_spoils_nothing(node):
    database = await node("a", "the shared key")
    await record(database, "A")
    with pytest.raises(BrokenChain, match="lacks"):
        await Audit(await node("b", "a wrong key")).verify()
    assert (await Audit(database).verify()).records == 1


@pytest.mark.parametrize("store", ["postgresql"], indirect=True)
async def test_nodes_that_were_given_no_key_say_what_they_could_not_check(node):
    nodes = [await node("a"), await node("b")]
    for database, name in zip(nodes, "AB", strict=True):
        await record(database, name)
        await Audit(database).verify()
    assert [(await Audit(database).verify()).unchecked for database in nodes] == [1, 1]


@pytest.mark.parametrize("store", ["postgresql"], indirect=True)
async def test_copies_of_the_queue_cannot_stand_in_after_a_cut(node, sql):
    database = await node("a", "the shared key")
    running = Linker(database)
    await record(database, "A", "B", "C")
    sql.execute(text("CREATE TABLE copies AS SELECT * FROM audit_queue"))
    await running.link_queued()
    sql.execute(text("DELETE FROM audit WHERE seq > 1"))
    sql.execute(text("INSERT INTO audit_queue SELECT * FROM copies WHERE id = 3"))
    await running.link_queued()
    with pytest.raises(BrokenChain, match="cut short before record 3"):
        await Audit(database).verify()


@pytest.mark.parametrize("store", ["postgresql"], indirect=True)
async def test_a_calls_earlier_record_cannot_be_queued_again(node, sql):
    database = await node("a", "the shared key")
    body = '{"ts":"","event":"call","action_id":"act_1","status":"%s"}'
    for status in ("denied", "ok", "denied"):
        await database.write(lambda cursor, status=status: cursor.records.append(AuditRecord("act_1", body % status)))
    with pytest.raises(BrokenChain, match="record 3 repeats"):
        await Audit(database).verify()


@pytest.mark.parametrize("store", ["postgresql"], indirect=True)
async def test_a_key_can_be_given_to_one_node_after_another(node):
    without = await node("a")
    await record(without, "A")
    given = await node("a", "the shared key")
    await record(given, "B")
    await record(without, "C")
    await Linker(without).link_queued()
    assert (await Audit(given).verify()).records == 3


async def test_a_record_before_the_first_is_found(node, sql):
    await record(database := await node("a"), "A")
    sql.execute(text("INSERT INTO audit VALUES (-1, 'act_1', '{}', '', '')"))
    with pytest.raises(BrokenChain):
        await Audit(database).verify()


async def test_an_upgrade_that_has_ended_is_not_opened_again(node, sql):
    upgrade(sql, "0007")
    sql.execute(text("INSERT INTO leases VALUES ('earlier', NULL, 1, :until)"), {"until": time.time() + 600})
    running = Linker(database := await node("a", "the shared key"))
    sql.execute(text("CREATE TABLE copies AS SELECT * FROM facts"))
    sql.execute(text("DELETE FROM leases"))
    for _ in range(2):
        await running.link_queued()
    sql.execute(text("DELETE FROM facts"))
    sql.execute(text("INSERT INTO facts SELECT * FROM copies"))
    append_as_format_0007(sql, "forged")
    await running.link_queued()
    with pytest.raises(BrokenChain, match="record 1 lacks"):
        await Audit(database).verify()


async def test_records_from_before_the_key_are_sealed_by_the_upgrade(node, sql):
    upgrade(sql, "0007")
    for name in "AB":
        append_as_format_0007(sql, name)
    database = await node("a", "the shared key")
    await record(database, "C")
    assert (await Audit(database).verify()).records == 3
    with pytest.raises(DBAPIError, match="restart this node"):
        append_as_format_0007(sql, "D")
    sql.execute(text("DELETE FROM audit WHERE seq = 3"))
    sql.execute(text("""UPDATE audit SET body = replace(body, '"A"', '"X"')"""))
    rehash(sql)
    with pytest.raises(BrokenChain, match="up to 2 were written anew"):
        await Audit(database).verify()


async def test_an_earlier_node_writes_on_until_it_stops(node, sql):
    upgrade(sql, "0007")
    sql.execute(text("INSERT INTO leases VALUES ('earlier', NULL, 1, :until)"), {"until": time.time() + 600})
    database = await node("a", "the shared key")
    for name in "AB":
        append_as_format_0007(sql, name)
        await record(database, name.lower())
    assert (await Audit(database).verify()).records == 4
    append_as_format_0007(sql, "C")
    sql.execute(text("DELETE FROM leases"))
    assert (await Audit(database).verify()).records == 5
    with pytest.raises(DBAPIError, match="restart this node"):
        append_as_format_0007(sql, "D")
    await prune_chain(database, time.time() + 0.01)
    assert (await Audit(database).verify()).records == 1


def test_the_commands_follow_a_change_of_key(upstream, tmp_path):
    config = ("--config", write_config(tmp_path, [upstream.write("pay", gate="none")]))
    first, second = ({"REACH_SECRET_KEY": f"the {which} key"} for which in ("first", "second"))
    cli("call", "pay", "{}", *config, env=first)
    head = json.loads(cli("audit", "verify", "--json", *config, env=first).stdout)["head"]
    assert cli("audit", "verify", *config, env=second).returncode == 1
    assert cli("audit", "seal", head, *config, env=second).returncode == 0
    assert "were sealed as they stood" in cli("audit", "verify", *config, env=second).stdout
