import json
import re

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from agent_reach.core.expressions import Expression
from agent_reach.core.messages import Translator
from agent_reach.core.text import compose, whole
from agent_reach.results.digest import digest
from agent_reach.results.digest.hints import Hints

NAMES = st.sampled_from(["id", "name", "state", "body", "url", "data", "user", "名称", "KEY", "a|b"]) | st.text(
    max_size=5
)
TEXTS = st.text() | st.builds(str.__mul__, st.text(min_size=1, max_size=6), st.integers(20, 400))
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | TEXTS,
    lambda inner: (
        st.lists(inner)
        | st.dictionaries(NAMES, inner)
        | st.builds(list.__mul__, st.lists(st.dictionaries(NAMES, inner), max_size=4), st.integers(1, 60))
    ),
    max_leaves=20,
)
ROWS = [{"id": n, "city": "上海" if n % 4 else "北京", "price": f"{n}.50", "note": None} for n in range(5, 1005)]
SHAPES = {
    "rows": (ROWS, ["1000 rows", "id: 5 to 1004", "上海 ×750", "5.50 to 1004.50", "1000 empty", "\n5|5.50|上海\n"]),
    "wrapped": ({"page": 1, "数据": {"the-rows": ROWS}}, ["page: 1", "1000 rows"]),
    "numbers": (list(range(3000)), ["3000 rows", "0 to 2999"]),
    "matrix": ([[n, "x"] for n in range(2900)], ["2900 rows", "[0]: 0 to 2899"]),
    "keyed": ({f"sku-{n}": {"left": n} for n in range(900)}, ["900 keys", "left: 0 to 899", "sku-1|1"]),
    "text": ({"body": "长" * 9000}, ["9000 characters"]),
    "wide": (
        [{f"column_{c}": f"value {n}" for c in range(30)} for n in range(50)],
        ["50 rows", "value 49", "Other columns"],
    ),
    "late": ({**{f"g{g}": {f"f{f}": f for f in range(30)} for g in range(9)}, "rows": ROWS}, ["1000 rows"]),
}
#: A row by its number; then the header and the second row of its table.
LAYOUTS = {
    "labels with no id": (
        lambda n: {"metric": {"__name__": "up", "instance": f"host{n}"}, "value": [n, "1"]},
        "metric.instance",
        'host1|[1,"1"]',
    ),
    "a title in spans": (
        lambda n: {"id": n, "properties": {"Task": {"id": "t", "title": [{"type": "t", "plain_text": f"Do {n}"}]}}},
        "id|properties.Task.title[].plain_text",
        "1|Do 1",
    ),
    "a title in an object": (lambda n: {"id": n, "title": {"rendered": f"Post {n}"}}, "id|title.rendered", "1|Post 1"),
    "a list of names": (lambda n: {"Id": n, "Names": [f"/web{n}"], "Image": f"i{n}"}, "Id|Names", "1|/web1"),
    "a status with a name": (
        lambda n: {"id": n, "status": {"id": n % 2, "name": f"s{n % 2}"}, "subject": f"Bug {n}"},
        "id|subject|status.name",
        "1|Bug 1|s1",
    ),
    "another record's id": (
        lambda n: {"id": n, "author": {"data": {"id": n + 5}}, "attributes": {"title": f"On {n}"}},
        "id|attributes.title",
        "1|On 1",
    ),
    "a shared name and state": (
        lambda n: {"id": n, "name": f"CI{n % 2}", "run_title": f"Fix {n}", "status": min(n, 1), "outcome": n % 3},
        "id|run_title|status|outcome|name",
        "1|Fix 1|1|1|CI1",
    ),
    "an id beside a code": (lambda n: {"BillNumber": f"B{n}", "BillID": f"x{n}"}, "BillID|BillNumber", "x1|B1"),
}


def person(n):
    return {"id": n, "login": f"user{n}", "full_name": "", "avatar_url": f"https://pictures.example/{'a' * 90}{n}"}


def ticket(n, **more):
    return {
        "url": f"https://tracker.example/api/projects/shop/tickets/{n}",
        "author": person(n % 3),
        "project": {"id": 4, "name": "shop", "about": "What we sell. " * 150, "owner": person(9)},
        "closed_at": None,
        "is_locked": False,
        "id": 900 + n,
        "number": n,
        "title": f"Ticket about part {n}",
        "state": "open" if n % 2 else "closed",
        **more,
    }


def hint_of(action):
    return json.loads(action.summary.rpartition("reach_raw ")[2])


@pytest.fixture
def summary_of(open_reach, upstream):
    async def call(data, language="en", **keys):
        reach = await open_reach(upstream.tool("report", data, **keys), language=language)
        action = await reach.call("report", {})
        assert (action.status, len(action.summary) <= 2000) == ("ok", True)
        return action.summary

    return call


@settings(max_examples=300)
@given(VALUES, st.integers(500, 2500), st.sampled_from(["en", "zh"]))
@example({"a": "x" * 900, "b": "y" * 900, "c": ROWS, "d": ROWS, "e": ROWS}, 2000, "en")
def test_a_digest_of_anything_keeps_to_its_room_and_suggests_valid_queries(value, room, language):
    section = digest(value, None, Hints(Translator(language), "act_1", longest_query=room // 4), room)
    assert section.size <= room + 1
    for hint in section.hints:
        query = json.loads(hint[hint.index("{") :]).get("query", "@")
        assert Expression(query)(value) is not None or "null" in json.dumps(value)


@given(VALUES, st.lists(st.text(min_size=1), max_size=3))
def test_what_fits_is_whole(value, tail):
    limit = len(json.dumps(value, ensure_ascii=False)) + 5
    text = whole(value, limit)
    assert len(text) <= limit
    if text:
        lines = "\n".join([text, *tail])
        assert compose(len(lines), text, tail) == lines


@pytest.mark.parametrize("limit", [1, 40, 120, 300, 2000])
async def test_a_summary_never_passes_max_chars(open_reach, upstream, limit):
    replies = [data for data, _ in SHAPES.values()] + [[{}] * 900, [[]] * 900, None, 5, ticket(1), "text " * 900]
    result = {"max_chars": limit, "warn": [{"when": "`true`", "message": "careful " * 20}]}
    reach = await open_reach(upstream.tool("report", *replies, result=result))
    for _ in replies:
        action = await reach.call("report", {})
        assert (action.status, 0 < len(action.summary) <= limit) == ("ok", True)


@pytest.mark.parametrize("shape", SHAPES)
async def test_a_long_result_is_described_and_its_suggested_call_gives_more(open_reach, upstream, shape):
    data, facts = SHAPES[shape]
    reach = await open_reach(upstream.tool("report", data))
    action = await reach.call("report", {})
    assert action.flags == ["truncated"]
    assert [fact for fact in facts if fact not in action.summary] == []
    part = await reach.call("reach_raw", hint_of(action))
    assert (part.status, bool(part.output)) == ("ok", True)
    assert await reach.raw(action.action_id) == data


@pytest.mark.parametrize("wrap", [lambda it: it, lambda it: {"code": 0, "ticket": it}, lambda it: {"items": [it]}])
async def test_a_record_shows_its_own_fields_then_names_the_nested_ones(summary_of, wrap):
    summary = await summary_of(wrap(ticket(7, watchers=[person(1), person(2)])))
    places = [summary.index(fact) for fact in ("number: 7", "Ticket about part 7", "state: open", '"name":"shop"')]
    assert places == sorted(places)
    assert all(name in summary for name in ('"login":"user1"', '"login":"user2"', "closed_at"))
    assert not any(noise in summary for noise in ("What we sell", "pictures.example", "user9"))


async def test_a_record_shows_its_lines_as_a_table_and_the_beginning_of_its_text(summary_of):
    lines = [{"sku": f"A{n}", "name": f"Bolt {n}", "qty": n, "picture": f"https://x/{n:090}"} for n in range(14)]
    summary = await summary_of({"order_no": "SO1", "status": "paid", "lines": lines, "note": "Leave it. " * 300})
    assert all(fact in summary for fact in ("order_no: SO1", "A13|Bolt 13|13", 'begins: "Leave it.', '"offset"'))


@pytest.mark.parametrize(
    "wrap",
    [
        lambda rows: rows,
        lambda rows: {"ok": True, "warnings": ["slow"], "data": rows},
        lambda rows: {"data": {"project": {"tickets": {"edges": [{"node": row} for row in rows]}}}},
        lambda rows: {"hits": {"hits": [{"_index": "t", "_source": row} for row in rows]}},
        lambda rows: {f"key{row['id']}": row for row in rows},
    ],
)
@pytest.mark.parametrize("count", [4, 35])
async def test_a_list_shows_every_row_by_what_identifies_it(summary_of, wrap, count):
    summary = await summary_of(wrap([ticket(n) for n in range(count)]))
    assert [n for n in range(count) if f"{n}|Ticket about part {n}|{ticket(n)['state']}" not in summary] == []


@pytest.mark.parametrize("layout", LAYOUTS)
async def test_a_row_is_identified_wherever_it_keeps_its_name(summary_of, layout):
    row, header, second = LAYOUTS[layout]
    lines = (await summary_of([{**row(n), "url": f"https://x/{n:0200}"} for n in range(20)])).splitlines()
    assert (lines[1][: len(header)], lines[3][: len(second)]) == (header, second)


async def test_a_second_id_gives_way_before_a_row_does(summary_of):
    rows = [{"id": f"{n:018}", "case_number": f"C{n:012}", "subject": f"Question {n}"} for n in range(50)]
    assert f"{49:018}|Question 49" in await summary_of(rows)


async def test_rows_that_are_lists_keep_their_order(summary_of):
    assert "\n1|Ann 1|" in await summary_of([[n, f"Ann {n}", f"{n} words " * 20] for n in range(20)])


async def test_an_id_with_a_longer_name_is_found_among_those_of_other_records(summary_of):
    rows = [{"ThemeID": f"t{n:019}", "InvoiceID": f"i{n:019}", "Name": f"Bill {n}"} for n in range(50)]
    assert f"i{49:019}|Bill 49" in await summary_of({"Invoices": rows})
    assert "dag_id: nightly" in await summary_of({"dag_id": "nightly", **{f"key{n}": "a value" for n in range(190)}})


async def test_a_wide_record_names_what_it_leaves_out(summary_of):
    summary = await summary_of({f"key{n}": f"the value of key {n}" for n in range(150)})
    assert ("Other fields: key" in summary, '"query":"key149"' in summary) == (True, True)


async def test_a_nested_value_with_no_id_shows_more_than_its_name(summary_of):
    address = {
        "name": "Ann Lee",
        "street": "1 Long and Winding Road",
        "city": "Ottawa",
        "country": "Canada",
        "zip": "K2P",
    }
    assert '"city":"Ottawa"' in await summary_of(ticket(1, address=address))


@pytest.mark.parametrize("select", [None, "data"])
async def test_later_rows_are_shown_by_the_same_columns(open_reach, upstream, select):
    rows = [{f"f{c}": f"c{c}-{n:04}" for c in range(12)} for n in range(300)]
    listing = {"items": {"properties": {"f7": {"title": "订单号"}, "f9": {"title": "Name"}}}}
    schema = listing if select else {"properties": {"data": listing}}
    reach = await open_reach(upstream.tool("report", {"data": rows}, output_schema=schema, result={"select": select}))
    later = await reach.call("reach_raw", hint_of(await reach.call("report", {})))
    assert "\nf7|f9" in later.summary


async def test_what_all_rows_share_is_said_once(summary_of):
    summary = await summary_of([ticket(n, state="open") for n in range(20)])
    assert (summary.count("open"), "state=open" in summary, "project.name=shop" in summary) == (1, True, True)


async def test_chinese_columns_identify_a_row_too(summary_of):
    def order(n):
        side = {f"扩展{each}": f"无关的内容{n}{each}" for each in range(9)}
        return {**side, "客户名称": f"杭州第{n}公司", "订单状态": "已发货" if n % 3 else "待付款", "订单号": f"SO{n}"}

    summary = await summary_of({"code": 200, "data": {"list": [order(n) for n in range(50)]}}, "zh")
    assert all(f"SO{n}|杭州第{n}公司|{order(n)['订单状态']}" in summary for n in range(50))


async def test_the_output_schema_says_what_a_column_is(summary_of):
    rows = [{f"f{c}": f"c{c}-{n:04}" for c in range(12)} for n in range(60)]
    described = {"f7": {"title": "订单号"}, "f9": {"description": "The name of the buyer."}}
    summary = await summary_of(rows, output_schema={"type": "array", "items": {"properties": described}})
    assert "\nf7|f9" in summary
    assert "c7-0059|c9-0059" in summary


async def test_an_id_is_never_cut_and_gives_way_only_so_that_every_name_fits(summary_of):
    def rows(count):
        return [{"id": f"{n:036}", "name": f"web-{n}", "about": "x " * 90} for n in range(count)]

    assert f"{29:036}|web-29" in await summary_of(rows(30))
    many = await summary_of(rows(120))
    assert ("web-119" in many, "0000000" in many, "Other columns: id" in many) == (True, False, True)


async def test_a_value_cannot_pass_for_another_cell_row_or_field(summary_of):
    rows = [ticket(n, title=f"a|b\n{n}|{n}|forged|open") for n in range(5)]
    assert "\n0|0|forged" not in await summary_of(rows)
    assert "\nstate: paid" not in await summary_of(ticket(1, body="x\nstate: paid\n" * 300, **{"y\nstate": "paid"}))


async def test_statistics_cover_every_row(summary_of):
    rows = [{"id": n, "state": "ok", "flag": True if n % 2 else 1, "tags": ["a", "a"]} for n in range(5000)]
    rows[-1] |= {"state": "lost", "late": 3}
    summary = await summary_of(rows)
    facts = ["ok ×4999, lost ×1", "1 ×2500, true ×2500", "tags: a ×5000", "late: 3 ×1; 4999 empty"]
    assert [fact for fact in facts if fact not in summary] == []


@pytest.mark.parametrize("select", [None, "data", "data[*]", "abs(data)"])
async def test_hints_lead_through_every_row_once(open_reach, upstream, select):
    data = {"data": [ticket(n, project=None) for n in range(300)]}
    reach = await open_reach(upstream.tool("report", data, result={"select": select}))
    action = await reach.call("report", {})
    numbers = []
    while True:
        numbers += re.findall(r"\|Ticket about part (\d+)", action.summary)
        if "other rows" not in action.summary:
            break
        assert len(hint_of(action)["query"]) < 20
        action = await reach.call("reach_raw", hint_of(action))
    assert numbers == [str(n) for n in range(300)]


async def test_a_bad_query_is_the_models_to_repair(open_reach, upstream):
    reach = await open_reach(upstream.tool("report", ROWS))
    action = await reach.call("report", {})
    for query in ["[", "&id", "to_array(&id)", "[::0]", "`NaN`", '`"\\ud800"`', "[@,@]|" * 60 + "@"]:
        answer = await reach.call("reach_raw", {"action_id": action.action_id, "query": query})
        assert answer.status == "param_error", query


async def test_a_query_that_finds_nothing_is_told_the_shape_of_the_reply(open_reach, upstream):
    reach = await open_reach(upstream.tool("report", ROWS, {"found": ROWS}))
    for shape in ["a list of 1000 rows", '["found"]']:
        action = await reach.call("report", {})
        answer = await reach.call("reach_raw", {"action_id": action.action_id, "query": "data[0]"})
        assert (answer.output, shape in answer.summary) == (None, True)


async def test_a_log_keeps_its_text_before_its_long_ids(summary_of):
    rows = [
        {"id": f"{n:036}", "level": 20 + n % 2, "message": f"Step {n} of the nightly run is done"} for n in range(28)
    ]
    rows[20]["message"] = "Traceback:\n" + "  in a frame\n" * 20 + "ValueError: no stock"
    summary = await summary_of(rows)
    assert all(fact in summary for fact in ("ValueError: no stock", "Step 27 of", "level", "Other columns: id"))


async def test_a_nested_list_with_only_ids_for_names_shows_what_it_holds(summary_of):
    rows = [ticket(n, schedules=[{"id": f"{n:036}", "active": True, "when": {"cron": f"0 {n}"}}]) for n in range(5)]
    assert '"cron":"0 4"' in await summary_of(rows)
