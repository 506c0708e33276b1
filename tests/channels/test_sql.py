"""Declared queries: parameters, values, limits and configuration."""

import pytest

from agent_reach.core.errors import ConfigError
from support.databases import Db, on


async def output(reach, name, args=None):
    action = await reach.call(name, args or {})
    assert action.status == "ok", action.summary
    return action.output


async def test_parameters_are_data_and_only_code_holds_them(open_reach, db):
    reach = await open_reach(
        db.tool("echo", "select :v as v, ':v %s 5%' as t, 7 % 4 as m /* :no ' */ -- :no ;\n;", {"v": {}}),
        db.tool("find", "select sku from stock where :s is null or sku = :s order by qty", {"s": "string"}),
        db.tool("among", "select qty from stock where sku in (:skus) order by qty", {"skus": "array"}),
    )
    for value in ["x' or '1'='1", "\\' -- ", "%s :v ? $1", "货😀", -5, None]:
        assert await output(reach, "echo", {"v": value}) == [{"v": value, "t": ":v %s 5%", "m": 3}]
    assert await output(reach, "find", {"s": "货"}) == [{"sku": "货"}]
    assert len(await output(reach, "find")) == 3
    assert await output(reach, "find", {"s": "none"}) == []
    assert await output(reach, "among", {"skus": ["A", "货", "') or ('1'='1"]}) == [{"qty": 1}, {"qty": 3}]
    assert (await reach.call("among", {"skus": []})).status == "param_error"


@on("postgresql")
async def test_casts_slices_and_dollar_quotes_are_not_parameters(open_reach, db):
    query = r"""select :n::text as n, (array[1,2,3])[2:qty] as s, $x$ :no $x$ as d, E'\':no' as e, /* /* */ :no */
        :doc::jsonb as doc from stock where qty = any(:all)"""
    reach = await open_reach(db.tool("q", query, {"n": {}, "all": "array", "doc": "object"}))
    found = await output(reach, "q", {"n": -4, "all": [3, 9], "doc": {"k": ["'"]}})
    assert found == [{"n": "-4", "s": [2, 3], "d": " :no ", "e": "':no", "doc": {"k": ["'"]}}]
    assert (await reach.call("q", {"n": "a\0"})).status == "param_error"


VALUES = {
    "sqlite": {"9e999": "Infinity", "x'00ff'": "AP8=", "cast(x'41ff' as text)": "A\ufffd", "1.5": 1.5},
    "postgresql": {
        "90071992547409.930": "90071992547409.930",
        "0.00000001": "0.00000001",
        "'NaN'::numeric": "NaN",
        "array['NaN', '-inf', 1.5]::float8[]": ["NaN", "-Infinity", 1.5],
        "array[[1.10], [null::numeric]]": [["1.10"], [None]],
        "date '2031-03-04'": "2031-03-04",
        "'infinity'::timestamp": "infinity",
        "timestamp '2031-03-04 05:06:07.5'": "2031-03-04T05:06:07.500000",
        "timestamptz '2031-03-04 00:00Z'": "2031-03-04T08:00:00+08:00",
        "time '24:00'": "24:00:00",
        "timetz '05:06+08'": "05:06:00+08:00",
        "interval '1 month 2 hours'": "P1MT2H",
        "'\\x00ff'::bytea": "AP8=",
        "'00000000-0000-0000-0000-000000000001'::uuid": "00000000-0000-0000-0000-000000000001",
        """'{"货": [1, null]}'::jsonb""": {"货": [1, None]},
        "'[1e999]'::json": "[1e999]",
        "(repeat('[', 300) || repeat(']', 300))::json": "[" * 300 + "]" * 300,
        "int4range(1, 5)": "[1,5)",
        "'127.0.0.0/8'::cidr": "127.0.0.0/8",
        "point(1, 2)": "(1,2)",
        "row(1, 'a')": ["1", "a"],
        "true": True,
    },
    "mysql": {
        "90071992547409.930": "90071992547409.930",
        "1.5e0": 1.5,
        "18446744073709551615": 18446744073709551615,
        "date '2031-03-04'": "2031-03-04",
        "timestamp '2031-03-04 05:06:07'": "2031-03-04T05:06:07",
        "time '-100:00:01'": "-100:00:01",
        "unhex('00ff')": "AP8=",
        "flags": 5,
        "made": 2031,
        "spot": "AAAAAAEBAAAAAAAAAAAA8D8AAAAAAAAAQA==",
    },
}


async def test_every_type_arrives_as_json(open_reach, db):
    values = VALUES[db.kind]
    source = ""
    if db.kind == "postgresql":
        name = db.url.rpartition("/")[2]
        db.run(f"alter database {name} set timezone = 'PRC'", f"alter database {name} set datestyle = German")
    if db.kind == "mysql":
        db.run("create table odd (flags bit(3), made year, spot point)", "insert into odd values (5, 2031, point(1,2))")
        source = " from odd"
    query = "select " + ", ".join(f"{each} as c{n}" for n, each in enumerate(values)) + source
    reach = await open_reach(db.tool("q", query), db.tool("twice", "select 1 as a, 2 as a, 3 as a_2"))
    assert dict(zip(values, (await output(reach, "q"))[0].values(), strict=True)) == values
    assert await output(reach, "twice") == [{"a": 1, "a_3": 2, "a_2": 3}]


async def test_rows_past_the_limit_are_never_fetched(open_reach, db):
    db.run("create table n (n integer)", "insert into n values " + ", ".join(f"({n})" for n in range(1000)))
    reach = await open_reach(
        db.tool("endless", "select a.n from n a, n b, n c, n d"), db.tool("exact", "select * from stock", max_rows=3)
    )
    for _ in range(2):
        endless = await reach.call("endless")
        exact = await reach.call("exact")
        assert len(endless.output) == 1000 and "partial" in endless.flags
        assert len(exact.output) == 3 and "partial" not in exact.flags


@on("postgresql")
async def test_a_result_is_bounded_in_bytes(open_reach, db):
    reach = await open_reach(db.tool("q", "select repeat('x', :n) from generate_series(1, 3)", {"n": "integer"}))
    assert "partial" in (await reach.call("q", {"n": 17 << 20})).flags
    assert (await reach.call("q", {"n": 33 << 20})).error["code"] == "too_large"


@on("sqlite")
@pytest.mark.parametrize(
    ("query", "risk"),
    [
        ("/* update */ (select 'delete', replace(sku, 'a', 'b') as share from stock)", "read"),
        ("with a as (select 1) select * from a", "read"),
        ("with a as (delete from stock returning *) select * from a", "write"),
        ("with a as (select 1) replace into stock select 'Z', 1", "write"),
        ("select * from stock for update", "write"),
        ("select nextval('s')", "write"),
        ("call restock()", "write"),
    ],
)
async def test_only_selecting_is_a_read(open_reach, db, query, risk):
    reach = await open_reach(db.tool("q", query))
    assert (await reach.call("q")).risk == risk


async def test_a_declared_read_cannot_write(open_reach, db):
    queries = ["delete from stock", "drop table stock"]
    reach = await open_reach(*(db.tool(each[:4], each, keys={"risk": "read"}) for each in queries))
    for each in queries:
        action = await reach.call(each[:4])
        assert action.status == "error" and "unless its risk is write" in action.summary
    assert db.run("select count(*) from stock") == [(3,)]


@on("sqlite")
async def test_a_sqlite_file_is_never_created_and_may_be_replaced(open_reach, db, tmp_path):
    reach = await open_reach(db.tool("q", "select count(*) as n from stock", url="sqlite:///库 存.db"))
    assert (await reach.call("q")).status == "error" and not (tmp_path / "库 存.db").exists()
    for count in (3, 0):
        db.run(f"vacuum into '{tmp_path}/next.db'", "delete from stock")
        (tmp_path / "next.db").replace(tmp_path / "库 存.db")
        assert await output(reach, "q") == [{"n": count}]


@pytest.mark.parametrize(
    ("execution", "said"),
    [
        ({"query": None}, "either query, or query_arg"),
        ({"query": None, "query_arg": "sku"}, "tables: is required"),
        ({"query": None, "query_arg": "sql", "tables": ["t"]}, 'no argument named "sql"'),
        ({"query": "select :skuu"}, 'did you mean "sku"'),
        ({"query": "delete from a; delete from b"}, "one statement"),
        ({"query": "select 'a"}, "never closed"),
        ({"query": "commit"}, "transaction"),
        ({"url": "oracle://u:long-password@127.0.0.1/x"}, "url: must be"),
        ({"url": "postgresql://u:long-password@127.0.0.1/x?nope=1"}, "libpq"),
        ({"url": "mysql://u:long-password@127.0.0.1/x?nope=1"}, 'unknown option "nope"'),
    ],
)
async def test_a_mistake_in_the_keys_is_named(open_reach, execution, said):
    tool = Db("sqlite", "sqlite:///x.db", "main", None).tool("q", "select 1", {"sku": "string"})
    tool["execution"] |= execution
    with pytest.raises(ConfigError, match=said) as caught:
        await open_reach(tool)
    assert "long-password" not in str(caught.value)
