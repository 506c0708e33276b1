"""A reply too long to be parsed whole is masked, summarised and stored as a shorter one is."""

import json
import tracemalloc

import pytest

from agent_reach.core.jsontext import decode, encode
from agent_reach.core.long_json import LONG_JSON, decode_packed
from support.upstream import Answer, schema

CREDENTIAL = "credential-of-the-shop"
JSON = {"Content-Type": "application/json"}


def padded(data):
    """Long enough to be packed, with little to parse."""
    return json.dumps(data, ensure_ascii=False).encode() + b" " * LONG_JSON


def rows(count=4000):
    found = [{"id": f"L{n}", "city": ("杭州", "Leeds")[n % 2], "price": n % 97 + 0.5, "ssn": n} for n in range(count)]
    found[7]["note"] = f"issued-key-1234 and {CREDENTIAL}"
    found[-1]["api_key"] = "issued-key-1234"
    return found


SHAPES = {
    "a list": (rows(), {}),
    "a page": ({"result": {"items": rows(), "next_cursor": "c2"}}, {"redact": ["ssn"]}),
    "keyed rows": ({row["id"]: row for row in rows()}, {"redact": ["ssn"]}),
    "long rows": ([{"id": n, "lines": rows(1500)} for n in range(3)], {}),
    "rows of many keys": ({f"g{row}": {f"key{n}": n for n in range(5000)} for row in range(12)}, {}),
    "selected": ({"items": rows()}, {"select": "{last: items[-1], dear: length(items[?price > `90`])}"}),
    "with a sentence": ({"items": rows()}, {"summary": "{{ length(output.items) }}, {{ max(output.items[].price) }}"}),
}


@pytest.mark.parametrize("shape", SHAPES)
async def test_it_ends_as_a_shorter_reply_does(open_reach, upstream, shape):
    data, rules = SHAPES[shape]
    answers = [data, Answer(padded(data), headers=JSON)]
    tool = upstream.tool("export", *answers, result=rules, execution={"credential": "shop"})
    reach = await open_reach(tool, credentials={"shop": {"bearer": CREDENTIAL}})
    ends = []
    for _ in answers:
        action = await reach.call("export")
        whole = await reach.raw(action.action_id)
        ends.append((action.status, action.summary.replace(action.action_id, ""), action.output, whole))
        assert not action.warnings and CREDENTIAL not in str(whole) and "issued-key" not in str(whole)
    assert ends[0] == ends[1] and ends[0][0] == "ok"


async def test_it_is_checked_against_its_output_schema(open_reach, upstream):
    answers = [Answer(padded([*rows(), last]), headers=JSON) for last in ({"id": "L"}, {"id": 5})]
    output_schema = {"type": "array", "items": schema(id="string")}
    reach = await open_reach(upstream.tool("export", *answers, output_schema=output_schema))
    assert not (await reach.call("export")).warnings
    assert "[4000].id must be" in (await reach.call("export")).warnings[0]


async def test_a_reply_that_is_long_only_as_utf_8_gives_plain_lists(open_reach, upstream):
    text = json.dumps({"ids": [*range(5000)], "note": "货" * (LONG_JSON // 3)}, ensure_ascii=False, indent=8)
    answer = Answer(text.encode("gbk"), headers={"Content-Type": "application/json; charset=gbk"})
    reach = await open_reach(upstream.tool("export", answer, result={"select": "ids"}))
    assert json.dumps((await reach.call("export")).output) == json.dumps([*range(5000)])


async def test_many_different_values_are_counted_exactly(open_reach, upstream):
    reach = await open_reach(upstream.tool("export", [{"amount": n} for n in [9, *range(50_000), 9, 7, 7, 3]]))
    assert "0 to 49999; 9 ×3, 7 ×3, 3 ×2; 50000 " in (await reach.call("export")).summary


async def test_secrets_in_a_long_text_are_masked_wherever_they_lie(open_reach, upstream):
    text = "".join(f"{'x' * (65_536 - 21)}?token=abc{n:09}& " for n in range(12)).replace("x?", f" {CREDENTIAL} ?")
    answer = Answer(text.encode(), headers={"Content-Type": "text/plain"})
    tool = upstream.tool("export", answer, execution={"credential": "shop"})
    reach = await open_reach(tool, credentials={"shop": {"bearer": CREDENTIAL}})
    assert (await reach.raw((await reach.call("export")).action_id)).count(" *** ?token=***& ") == 12


@pytest.mark.parametrize(
    "text",
    [
        b"[ROWS,]",
        b"[ROWS ROWS]",
        b"[ROWS}",
        b"[ROWS",
        b"[ROWS]]",
        b'{"a":[ROWS],}',
        b'{"a" [ROWS]}',
        b"[ROWS,1e999]",
        b"[ROWS," + b"[" * 20 + b"]" * 21,
    ],
)
def test_broken_json_is_refused(text):
    with pytest.raises(ValueError):
        decode_packed(text.replace(b"ROWS", b'{"a":"],"},' * 10_000 + b"1") + b" " * LONG_JSON, 20)


def test_a_repeated_key_and_long_numbers_are_read_as_in_a_short_text():
    members = b"".join(b'"k%d":[0.12345678901234567890123,"\\"],{"],' % n for n in range(5000))
    for text in (b'{%b"k":1}' % members, b'{%b"k0":1}' % members):
        assert encode(decode_packed(text + b" " * LONG_JSON, 20)) == encode(decode(text))


def test_small_objects_take_little_more_than_their_text():
    text = padded([{"a": 1}] * 100_000)
    tracemalloc.start()
    try:
        data = decode_packed(text, 20)
        held = tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()
    assert len(data) == 100_000 and held < 2_000_000


def test_rows_that_were_looked_into_do_not_all_stay_parsed():
    data = decode_packed(padded([{f"key{n}": f"{n:100}" for n in range(700)}] * 100), 20)
    tracemalloc.start()
    try:
        assert all(row["key1"].endswith("1") for row in data)
        held = tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()
    assert held < 5_000_000
