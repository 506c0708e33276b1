"""Digits, empty lists and quoted names keep their meaning."""

from decimal import Decimal

import pytest

from support.databases import on

AMOUNT = Decimal("1234567890.123456789012")


async def test_an_amount_keeps_every_digit(open_reach, db):
    db.run(f"create table pay (amount {'text' if db.kind == 'sqlite' else 'decimal(40, 12)'})")
    reach = await open_reach(
        db.tool("add", "insert into pay values (:a)", {"a": "number"}),
        db.tool("find", "select amount from pay where amount = :a", {"a": "number"}),
    )
    for amount in (AMOUNT, -AMOUNT, 1234567890.1234567):
        assert (await reach.call("add", {"a": amount})).status == "ok"
        found = (await reach.call("find", {"a": amount})).output
        assert [Decimal(each["amount"]) for each in found] == [Decimal(str(amount))]


@on("postgresql", "mysql")
async def test_adding_a_short_amount_rounds_no_long_one(open_reach, db):
    db.run("create table pay (amount decimal(40, 12))", f"insert into pay values ({AMOUNT})")
    reach = await open_reach(db.tool("add", "update pay set amount = amount + :a", {"a": "number"}))
    assert (await reach.call("add", {"a": 0.1})).status == "ok"
    assert db.run("select amount from pay") == [(AMOUNT + Decimal("0.1"),)]


@on("mysql")
async def test_a_number_too_long_for_mysql_is_refused(open_reach, db):
    reach = await open_reach(db.tool("q", "select :a as a", {"a": "number"}))
    assert (await reach.call("q", {"a": Decimal("0." + "1" * 90)})).status == "param_error"
    assert (await reach.call("q", {"a": 1e300})).output == [{"a": 1e300}]


@on("postgresql")
async def test_json_and_arrays_keep_every_digit(open_reach, db):
    query = "select :doc::jsonb as doc, (:doc::json) -> 'a' as list, to_jsonb(:n::numeric) as n, :all::numeric[] as all"
    reach = await open_reach(db.tool("q", query, {"doc": "object", "n": "number", "all": "array"}))
    action = await reach.call("q", {"doc": {"a": [AMOUNT]}, "n": -AMOUNT, "all": [AMOUNT]})
    assert action.output == [{"doc": {"a": [AMOUNT]}, "list": [AMOUNT], "n": -AMOUNT, "all": [str(AMOUNT)]}]


@on("sqlite")
@pytest.mark.parametrize(
    ("query", "value", "status"),
    [
        ("insert into pay (exact) values (:a)", AMOUNT, "ok"),
        ("update pay set exact = coalesce(:a, exact)", AMOUNT, "ok"),
        ("select cast(:a as text)", AMOUNT, "ok"),
        ("insert into pay (exact) values (:a)", {"a": AMOUNT}, "ok"),
        ("insert into pay (rough) values (:a)", 1234567890.1234567, "ok"),
        ("insert into pay (rough) values (:a)", "1234567890123456789", "ok"),
        ("insert into pay (rough) values (:a)", AMOUNT, "param_error"),
        ("insert into pay (rough) values (:a)", str(AMOUNT), "param_error"),
        ("insert into pay (rough) values (:a)", "1" * 25, "param_error"),
        ("update pay set exact = exact + :a", AMOUNT, "param_error"),
        (
            "insert into pay values (:a, 1) on conflict do update set exact = exact + excluded.exact",
            AMOUNT,
            "param_error",
        ),
        ("select * from pay where exact > :a", AMOUNT, "param_error"),
        ("select sum(value) from json_each(:a)", [AMOUNT], "param_error"),
    ],
)
async def test_sqlite_takes_a_long_number_only_where_it_keeps_it(open_reach, db, query, value, status):
    db.run("create table pay (exact varchar(40) unique, rough decimal(30, 12))")
    action = await (await open_reach(db.tool("q", query, {"a": {}}))).call("q", {"a": value})
    assert action.status == status, action.summary
    assert ("rounded" in action.summary) == (status != "ok")


#: Conditions that an empty list would make true of every row, and those that it makes false.
WIDENING = {
    "sqlite": [
        "sku not in (select value from json_each(:skus))",
        "not exists (select 1 from json_each(:skus) where value = sku)",
        "json_array_length(:skus) = 0 or sku in (select value from json_each(:skus))",
        "sku in (select sku from stock left join json_each(:skus) j on j.value = sku where j.value is null)",
    ],
    "postgresql": [
        "sku <> all(:skus)",
        "not (sku = any(:skus))",
        "array[sku::text] @> :skus",
        "cardinality(:skus::text[]) = 0 or sku = any(:skus)",
    ],
    "mysql": ["json_contains(json_array(sku), :skus)", "not json_contains(:skus, json_quote(sku))"],
}
NARROWING = {
    "sqlite": ["sku is not null and sku in (select value from json_each(:skus))"],
    "postgresql": ["(:skus is null or sku = any(:skus::text[]))", "sku in (select unnest(:skus::text[]))"],
    "mysql": ["json_contains(:skus, json_quote(sku))"],
}


async def test_an_empty_list_never_chooses_every_row(open_reach, db):
    statuses = dict.fromkeys(["sku not in (:skus)", *WIDENING[db.kind]], "param_error")
    statuses |= dict.fromkeys(NARROWING[db.kind], "ok")
    reach = await open_reach(
        *(db.tool(f"t{n}", f"delete from stock where {each}", {"skus": "array"}) for n, each in enumerate(statuses))
    )
    assert {each: (await reach.call(f"t{n}", {"skus": []})).status for n, each in enumerate(statuses)} == statuses
    assert db.run("select count(*) from stock") == [(3,)]


@on("postgresql")
async def test_an_empty_list_can_be_stored_and_can_be_a_default(open_reach, db):
    db.run("alter table stock add tags text[]")
    reach = await open_reach(
        db.tool("tag", "update stock set tags = :tags where sku = 'A'", {"tags": "array"}),
        db.tool("but", "select sku from stock where sku <> all(:skus)", {"skus": {"type": "array", "default": []}}),
    )
    assert (await reach.call("tag", {"tags": []})).output == {"row_count": 1}
    assert len((await reach.call("but")).output) == 3
    assert (await reach.call("but", {"skus": []})).status == "param_error"


@on("sqlite")
async def test_a_misspelt_quoted_column_is_an_error(open_reach, db):
    declared = [
        'select sum("qyt") from stock',
        'delete from stock where "qyt" <> 1',
        'update stock set qty = "qyt"',
        "insert into stock values ('Z', 1) returning \"qyt\"",
    ]
    reach = await open_reach(db.asking("stock"), *(db.tool(f"t{n}", each) for n, each in enumerate(declared)))
    for n in range(len(declared)):
        action = await reach.call(f"t{n}")
        assert action.status == "error" and "qyt" in action.summary
    action = await reach.call("ask", {"sql": 'select sku from stock order by "qyt"'})
    assert action.status == "param_error" and "qyt" in action.summary
    assert db.run("select sum(qty) from stock") == [(6,)]


@on("sqlite")
async def test_quoted_names_keep_their_spelling_and_old_views_and_triggers_work(open_reach, db):
    db.run(
        'create view first as select qty as "a`""b" from stock where sku = "A"',
        'create trigger log after delete on stock begin insert into salaries values ("gone"); end',
    )
    sql = 'select sum("a`""b"), "a`""b", \'"x"\' as "t t", "a`""b""c" from (select *, 2 "a`""b""c" from "first")'
    reach = await open_reach(db.asking("first"), db.tool("drop", 'delete from "stock" where "qty" = 2'))
    found = (await reach.call("ask", {"sql": sql})).output
    assert found == [{'sum("a`""b")': 1, 'a`"b': 1, "t t": '"x"', 'a`"b"c': 2}]
    assert (await reach.call("drop")).output == {"row_count": 1}
    assert db.run("select n from salaries") == [(7391,), ("gone",)]
