"""SQL that the model writes."""

import socket

import pytest

from support.databases import Db, on
from support.waiting import soon

ALLOWED = [
    "select 'update; me -- /*' as t from stock limit 1;",
    "SELECT s.sku, upper(s.sku), count(*) FROM stock s JOIN stock t ON t.qty <= s.qty GROUP BY s.sku -- salaries",
    "select * from {home}.stock where sku like '%货%' and sku <> ':x'",
    "with salaries as (select * from stock) select count(*) from salaries",
    "with stock as (select 1 as n) select * from stock",
    "with a as (select qty from stock), b as (select * from a) select * from b union all select * from a",
    "with recursive c(n) as (select 1 union all select n + 1 from c where n < 5) select count(*) from c",
    "select rank() over (order by qty desc), coalesce(nullif(qty, 1), 0), cast(qty as char), 1e3 from stock",
    "select case when exists (select 1 from stock) then round(avg(qty), 1) end as 均值 from (select * from stock) x",
    "select * from totals",
    "select count(*) from totals",
]
ALLOWED_ON = {
    "sqlite": [
        "select value, x'00' from json_each('[1]')",
        "select strftime('%Y', 'now'), '{{}}' ->> '$.a', group_concat(sku, ',') from [STOCK]",
    ],
    "postgresql": [
        "select date_trunc('day', now() - interval '1 day'), to_char(now(), 'YYYY'), extract(year from current_date)",
        "select string_agg(sku, ',' order by qty), percentile_cont(0.5) within group (order by qty) from STOCK",
        "select g, '{{}}'::jsonb ->> 'a', $$ ' $$, E'\\'', g::numeric(5, 2) from generate_series(1, 2) g",
        "select distinct on (s.qty) s.qty, jsonb_agg(s) over (), age(now()), concat(sku), now()::timestamp(0), "
        "count(*) filter (where sku ilike 'a%') over () from stock s, lateral unnest(array[1]) u(n)",
    ],
    "mysql": [
        "select date_format(now() - interval 1 day, '%Y'), \"it's\", 'a\\'b', 1--1 from dual # salaries",
        "select 1月销量, sum(qty) as 2024年合计 from (select qty, qty 1月销量 from stock) t group by 1月销量",
        "select group_concat(sku order by qty separator ','), if(1, 2, 3), json_extract('[1]', '$[0]') from `stock`",
    ],
}
REFUSED = [
    "",
    "delete from stock",
    "select 1; delete from stock",
    "with z(n) as (values (0)) update stock set qty = 0",
    "with z as (delete from stock returning *) select * from z",
    "select * into copy from stock",
    "select * from stock for update",
    "explain select * from stock",
    "select * from salaries",
    "select * from {home}.salaries",
    "select * from other.stock",
    "select * from salaries stock",
    "select * from stock, salaries",
    "select * from (stock cross join salaries)",
    "select * from stock order by (select n from salaries)",
    "select qty from stock union select n from salaries",
    "select round(1, 2, 3, (select n from salaries))",
    "with stock as (select * from salaries) select * from stock",
    "with salaries as (select 1) select * from {home}.salaries",
    "with salaries as (select * from salaries) select * from salaries",
    "select * from (with salaries as (select 1 as m) select * from salaries) a, salaries",
    "with \u00a0salaries as (select 1) select * from salaries",
    "select 1e1from salaries",
    "select * from 1月工资",
    "select 1月, n from salaries",
    "select * from information_schema.tables",
    "select 'open",
    "select " + "(" * 3000 + "1" + ")" * 3000,
    "select " + "1 + " * 6000 + "1",
]
REFUSED_ON = {
    "sqlite": [
        "attach ':memory:' as x",
        "pragma query_only = 0",
        "select * from sqlite_master",
        "select * from pragma_table_info('salaries')",
        "select * from dbstat('main')",
        "select 7391 in salaries",
        "select 7391 in 'salaries'",
        "select * from 'salaries'",
        "select load_extension('none')",
    ],
    "postgresql": [
        "select * from pg_class",
        "select 1259::regclass",
        "select * from (table salaries) x",
        'with "Salaries" as (select 1) select * from Salaries',
        "with a as (select * from salaries), salaries as (select 1) select * from a",
        "select setval('s', 5)",
        "select pg_sleep(0)",
        "select pg_advisory_lock(1)",
        "select set_config('search_path', 'other', false)",
        "select pg_catalog.pg_read_file('PG_VERSION')",
        "select ('PG_VERSION'::text).pg_read_file",
        "select U&\"pg\\005fread_file\"('PG_VERSION')",
        "select query_to_xml('select * from salaries', true, true, '')",
        "select * from \"table_to_xml\"('salaries', true, true, '')",
        "select * from ts_stat('select n::text::tsvector from salaries')",
        "select pay()",
        "select E'a'\n'\\'', n from salaries --'",
    ],
    "mysql": [
        "select 1 /*! , (select n from salaries) */",
        "select 1 /*M! , (select n from salaries) */",
        "select 1 --1, (select n from salaries)",
        "select * from stock into outfile 'copy'",
        "select * from stock lock in share mode",
        "select load_file('none')",
        "select sleep (0)",
        "select get_lock('a', 0)",
        "select @a := 1",
        "select @@datadir",
        "select setval(s, 5)",
        "select next value for s",
        "select PAY()",
        "select {home}.pay()",
        "with salaries as (select 1 as n) select * from (with b as (select * from salaries) select * from b) x",
    ],
}


async def test_ordinary_queries_run(open_reach, db):
    db.run("create view pay as select n from salaries", "create view totals as select count(n) as people from pay")
    reach = await open_reach(db.asking("stock", "totals"))
    for sql in ALLOWED + ALLOWED_ON[db.kind]:
        action = await reach.call("ask", {"sql": sql.format(home=db.home)})
        assert action.status == "ok" and action.output and action.risk == "read", (sql, action.summary)
    for sql in ["select * from salaries", "select count(*) from pay"]:
        assert (await reach.call("ask", {"sql": sql})).status == "param_error"


async def test_anything_but_reading_its_tables_is_refused(open_reach, db):
    if db.kind == "postgresql":
        db.run("create schema other", "create table other.stock as select * from salaries", "create sequence s")
        db.run("create function pay() returns integer immutable language sql as 'select n from salaries'")
    if db.kind == "mysql":
        db.run("create sequence s", "create function pay() returns integer return (select n from salaries)")
    reach = await open_reach(db.asking("stock"))
    for sql in REFUSED + REFUSED_ON[db.kind]:
        action = await reach.call("ask", {"sql": sql.format(home=db.home)})
        assert action.status == "param_error", (sql, action.summary)
    assert db.run("select sum(qty) from stock") == [(6,)]


@on("postgresql", "mysql")
async def test_the_database_refuses_a_write_that_hides_in_a_view(open_reach, db):
    db.run("create sequence s")
    db.run("create view ids as select nextval({}) as id".format("s" if db.kind == "mysql" else "'s'"))
    reach = await open_reach(db.asking("ids", keys={"risk": "write"}))
    assert "read" in (await reach.call("ask", {"sql": "select * from ids"})).summary.lower()
    assert db.run("select * from ids") == [(1,)]


@on("sqlite")
async def test_a_full_text_table_can_be_searched(open_reach, db):
    db.run("create virtual table notes using fts5(body)", "insert into notes values ('red fox')")
    reach = await open_reach(db.asking("notes"))
    found = await reach.call("ask", {"sql": "select body from notes where notes match 'fox' order by rank"})
    assert found.output == [{"body": "red fox"}], found.summary


async def test_a_mistake_comes_back_with_what_would_repair_it(open_reach, db):
    reach = await open_reach(db.asking("stock"), language="zh")
    column = await reach.call("ask", {"sql": "select quantity from stock"})
    assert column.status == "param_error" and "数据库拒绝" in column.summary and "quantity" in column.summary
    assert "只能使用：stock" in (await reach.call("ask", {"sql": "select * from stocks"})).summary


def described(reach):
    return next(each["description"] for each in reach.tools(format="mcp") if each["name"] == "ask")


async def test_the_description_shows_the_columns_once_they_are_known(open_reach, db):
    reach = await open_reach(db.asking("stock", f"{db.home}.late"))
    assert "stock(sku " in described(reach) and "qty int" in described(reach).lower()
    assert "salaries" not in described(reach)
    db.run("create table late (到货日 date)")
    await soon(lambda: "late(到货日 date)" in described(reach))


@pytest.mark.parametrize("kind", ["postgresql", "mysql"])
async def test_a_silent_database_does_not_hold_up_the_start(open_reach, kind):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        db = Db(kind, f"{kind}://u@127.0.0.1:{silent.getsockname()[1]}/x", "", None)
        reach = await open_reach(db.asking("stock", keys={"timeout": 1}, retry_policy={"max_attempts": 1}))
        assert described(reach).endswith("\nstock")
        assert (await reach.call("ask", {"sql": "select 1"})).error["code"] == "unreachable"
