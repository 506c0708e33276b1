"""An argument that is left out sets no column to NULL."""

import re

import pytest

from support.databases import KINDS, shop

ANN = (1, "Wuhan", "555", 7)
TYPES = {"id": "integer", "n": "integer", "clear": "boolean"}
REFUSED = "refused"


@pytest.fixture(params=KINDS)
def db(request, tmp_path):
    with shop(request.param, tmp_path) as made:
        made.run(
            "create table c (id integer primary key, city varchar(20), phone varchar(20) default 'none', n integer)"
        )
        yield made


def ann(**changes):
    return [tuple({**dict(zip(("id", "city", "phone", "n"), ANN, strict=True)), **changes}.values())]


def bob(phone="none", n=None):
    return [ANN, (2, "X", phone, n)]


OLD = {"id": 1, "city": "X"}
NEW = {"id": 2, "city": "X"}
MOVED = ann(city="X")
SET = "update c set city = :city, {} where id = :id"
ADD = "insert into c (id, city, phone) values (:id, :city, :phone)"
#: A statement, its arguments, and the rows afterwards, or REFUSED for a call that must name `phone`.
EVERYWHERE = [
    (SET.format("phone = :phone"), OLD, MOVED),
    (SET.format("phone = :phone"), {"id": 1, "phone": "6"}, ann(phone="6")),
    (SET.format("phone = :phone"), {**OLD, "phone": None}, ann(city="X", phone=None)),
    (SET.format("phone = :phone"), {"id": 1}, REFUSED),
    ("UPDATE c SET n = :n /* , */, phone=:phone -- ,\n, city = :city WHERE id = :id", OLD, MOVED),
    ("update c set n = :n, city = :city, phone = :phone", OLD, MOVED),
    (SET.format("n = n + :n, phone = upper(trim(:phone))"), OLD, MOVED),
    (SET.format("phone = cast(:phone as char(9))"), OLD, MOVED),
    (SET.format("n = (select qty from stock where sku = :phone)"), OLD, MOVED),
    (SET.format("n = (select sum(qty) from stock where :phone is null or sku = :phone)"), OLD, ann(city="X", n=6)),
    (SET.format("n = (select qty from stock where sku = :phone and qty > 0)"), OLD, MOVED),
    (SET.format("n = (select count(*) from stock where sku = :phone)"), OLD, ann(city="X", n=0)),
    (SET.format("phone = coalesce(:phone, phone)"), OLD, MOVED),
    (SET.format("phone = coalesce(phone, :phone)"), OLD, MOVED),
    (SET.format("phone = coalesce(nullif(:phone, ''), '?')"), OLD, ann(city="X", phone="?")),
    (SET.format("phone = coalesce(:phone, :other)"), OLD, MOVED),
    (SET.format("phone = coalesce(:city, :phone)"), OLD, ann(city="X", phone="X")),
    (SET.format("phone = coalesce(:phone, null)"), OLD, ann(city="X", phone=None)),
    (SET.format("phone = concat_ws('-', 'a', :phone)"), OLD, ann(city="X", phone="a")),
    (SET.format("phone = case when :phone is null then '?' else :phone end"), OLD, ann(city="X", phone="?")),
    (SET.format("phone = case when :phone is not null and :phone <> '' then :phone else phone end"), OLD, MOVED),
    (SET.format("phone = case when :phone is not null then 'set' end"), OLD, MOVED),
    (SET.format("phone = case :phone when 'a' then 'A' end"), OLD, MOVED),
    (SET.format("phone = case when :clear then null else coalesce(:phone, phone) end"), OLD, MOVED),
    (
        SET.format("phone = case when :clear then null else coalesce(:phone, phone) end"),
        {**OLD, "clear": True},
        ann(city="X", phone=None),
    ),
    (SET.format("phone = case when n > 0 then :phone else '?' end"), OLD, REFUSED),
    (SET.format("phone = replace(:city, 'a', :phone)"), OLD, REFUSED),
    (SET.format("phone = own_function(:phone)"), OLD, REFUSED),
    ("update c set city = :city where :phone is null or phone = :phone", OLD, MOVED),
    ("delete from c where id = :id and (:phone is null or phone = :phone)", OLD, []),
    (ADD, NEW, bob()),
    (ADD, {**NEW, "phone": None}, bob(None)),
    ("insert into c values (:id, :city, upper(:phone), :n)", NEW, bob()),
    (f"{ADD}, (3, :other, :city)", NEW, [*bob(), (3, None, "X", None)]),
    ("insert into c (id, phone, city) select :id, :phone, :city from stock where sku = 'A'", NEW, bob()),
    ("insert into c select :id, :city, :phone, qty from stock where sku = 'A'", NEW, bob(n=1)),
    ("insert into c (id, city, phone) select :id, :city, v.p from (select :phone as p) v", NEW, bob()),
    ("insert into c select * from (select :id, :city, :phone as p, 1) v", NEW, REFUSED),
    ("insert into c (id, phone) select :id, :phone union all select 3, '3'", NEW, REFUSED),
    ("insert into c (id, n) select :id, s.qty from salaries left join stock s on s.sku = :phone", NEW, REFUSED),
    ("call set_phone(:id, :phone)", OLD, REFUSED),
]
CONFLICT = " on conflict (id) do update set "
NOT_MYSQL = [
    (ADD + CONFLICT + "city = excluded.city, phone = excluded.phone", OLD, MOVED),
    (ADD + CONFLICT + "city = excluded.city, phone = excluded.phone", NEW, bob()),
    (ADD + CONFLICT + "city = :city, phone = :phone", OLD, MOVED),
    (ADD + CONFLICT + "city = excluded.city, phone = coalesce(excluded.phone, c.phone)", OLD, MOVED),
    (ADD + CONFLICT + '"phone" = EXCLUDED."phone"', OLD, ann()),
    (ADD + CONFLICT + "(city, phone) = (excluded.city, excluded.phone)", OLD, MOVED),
    (ADD + CONFLICT + "phone = excluded.city || excluded.phone", OLD, REFUSED),
    (f"{ADD}, (3, 'Y', '3'){CONFLICT}phone = excluded.phone", OLD, REFUSED),
    (f"{ADD} on conflict do nothing", NEW, bob()),
    (f"insert into c as t values (:id, :city, :phone, :n){CONFLICT}n = t.n + excluded.n, city = :city", OLD, MOVED),
    ("update c as t set (phone, city) = (:phone, :city) where id = :id returning id", OLD, MOVED),
    ("update c set (city, phone) = (select :city, :phone)", OLD, REFUSED),
    ("update c set city = v.city, phone = v.phone from (select :city as city, :phone as phone) v", OLD, MOVED),
    ("with v(a, b) as (values (:city, :phone)) update c set city = v.a, phone = coalesce(b, phone) from v", OLD, MOVED),
    ("with v as (select :phone as p) update c set phone = (select p from v)", OLD, REFUSED),
]
MERGE = """merge into c using (values (:id, :city, :phone)) as s (id, city, phone) on c.id = s.id
when matched then update set city = s.city, phone = s.phone
when not matched then insert (id, city, phone) values (s.id, s.city, s.phone)"""
DUPLICATE = " on duplicate key update "
OWN = {
    "sqlite": [
        *NOT_MYSQL,
        ("insert or replace into c (id, city, phone) values (:id, :city, :phone)", OLD, REFUSED),
        ("replace into c values (:id, :city, coalesce(:phone, (select phone from c)), 7)", OLD, MOVED),
        ("update or ignore main.c set city = :city, phone = iif(:phone is null, phone, :phone)", OLD, MOVED),
    ],
    "postgresql": [
        *NOT_MYSQL,
        (MERGE, OLD, MOVED),
        (MERGE, NEW, bob()),
        ("with u as (update c set city = :city, phone = :phone::text returning id) select * from u", OLD, MOVED),
        (SET.format("phone = case when :phone::text is null then phone else :phone end"), OLD, MOVED),
        (
            SET.format("phone = case when :clear::bool and false then '' else :phone end"),
            {**OLD, "clear": True},
            REFUSED,
        ),
        (SET.format("n = greatest(n - length(:phone), 0)"), OLD, REFUSED),
        ("insert into c (id, phone) select * from unnest(array[2], :phone::text[])", NEW, REFUSED),
        ("with s as (select set_phone(:id, :phone)) select * from s for update", OLD, REFUSED),
    ],
    "mysql": [
        (ADD + DUPLICATE + "city = values(city), phone = values(phone)", OLD, MOVED),
        (ADD + DUPLICATE + "city = values(city), phone = values(phone)", NEW, bob()),
        (ADD + DUPLICATE + "city = :city, phone = ifnull(VALUES(`phone`), phone)", OLD, MOVED),
        (ADD + DUPLICATE + "phone = value(phone)", OLD, ann()),
        ("insert into c value (:id, :city, :phone, :n)" + DUPLICATE + "n = n + values(n), city = :city", OLD, MOVED),
        ("insert c set id = :id, city = :city, phone = :phone", NEW, bob()),
        ("replace into c (id, city, phone) values (:id, :city, :phone)", OLD, REFUSED),
        ("update c join stock s on s.qty = c.id set c.phone = :phone, c.city = :city limit 5", OLD, MOVED),
        (SET.format("phone = if(:phone is null, phone, :phone)"), OLD, MOVED),
    ],
}


def tool(db, name, query, **more):
    names = {"id", "city", *re.findall(r"(?<!:):([a-z]+)", query)}
    used = {each: {"type": [TYPES.get(each, "string"), "null"], **more} for each in names if f":{each}" in query}
    return db.tool(name, query, used)


@pytest.mark.parametrize("more", [{}, {"default": None}], ids=["left out", "default null"])
async def test_a_column_is_left_alone_or_the_call_is_refused(open_reach, db, more):
    cases = [each for each in EVERYWHERE + OWN[db.kind] if db.kind != "sqlite" or "concat_ws" not in each[0]]
    reach = await open_reach(*(tool(db, f"t{n}", query, **more) for n, (query, _, _) in enumerate(cases)))
    wrong = []
    for n, (query, args, expected) in enumerate(cases):
        db.run("delete from c", f"insert into c values {ANN}")
        action = await reach.call(f"t{n}", {name: each for name, each in args.items() if f":{name}" in query})
        outcome = action.status, db.run("select * from c order by id")
        if expected == REFUSED:
            is_right = outcome == ("param_error", [ANN]) and "phone" in action.summary
        else:
            is_right = outcome == ("ok", expected)
        if not is_right:
            wrong.append((query, args, outcome, action.summary))
    assert not wrong, "\n".join(map(str, wrong))


@pytest.mark.parametrize("db", ["sqlite"], indirect=True)
async def test_a_refusal_comes_before_anyone_is_asked(open_reach, db):
    reach = await open_reach({**tool(db, "edit", "update c set phone = :phone where id = :id"), "gate": "confirm"})
    action = await reach.call("edit", {"id": 1})
    assert action.status == "param_error" and "give at least one of: phone" in action.summary


@pytest.mark.parametrize("db", ["sqlite"], indirect=True)
async def test_sqlite_gives_every_kind_of_default_and_minds_a_key_that_replaces(open_reach, db):
    db.run(
        """create table d (id integer primary key, a default "x", b default y, g as (1), c default -1, e default true,
        f not null on conflict replace default (lower('Q')))""",
        "create table r (id integer primary key on conflict replace, phone text)",
    )
    reach = await open_reach(
        tool(db, "add", "insert into d values (:id, :a, :b, :c, :e, :f)"),
        tool(db, "put", "insert into r values (:id, :phone)"),
    )
    assert (await reach.call("add")).status == "ok"
    assert db.run("select * from d") == [(1, "x", "y", 1, -1, 1, "q")]
    assert (await reach.call("put", {"id": 1})).status == "param_error"
