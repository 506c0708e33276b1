import base64
import json
import re

import pytest

from support.upstream import Answer

PROSE = " ".join(f'word{n}{"," if n % 7 else chr(10)}"😀\t' for n in range(1500))
UNBROKEN = "".join(chr(0x4E00 + n) for n in range(9000))
STRETCH = re.compile(r"(?:Text of|文本共) [^\n]*\n(.*?)(?:\n[^\n]*reach_raw[^\n]*)?", re.S)


def hint_of(summary):
    return json.loads(summary[summary.index("{", summary.rindex("reach_raw")) :]) if "reach_raw" in summary else None


async def rest_after(reach, summary, **more):
    text = ""
    while hint := hint_of(summary):
        action = await reach.call("reach_raw", {**hint, **more})
        summary = action.summary
        assert (STRETCH.fullmatch(summary)[1], "truncated" in action.flags) == (action.output, "reach_raw" in summary)
        text += action.output
    return text


@pytest.mark.parametrize("language", ["en", "zh"])
@pytest.mark.parametrize("text", [PROSE, UNBROKEN], ids=["prose", "unbroken"])
async def test_hints_give_a_whole_text_once_and_in_order(open_reach, upstream, text, language):
    reach = await open_reach(upstream.tool("page", text), language=language)
    summary = (await reach.call("page", {})).summary
    assert STRETCH.fullmatch(summary)[1] + await rest_after(reach, summary) == text


@pytest.mark.parametrize(
    ("data", "result"),
    [
        ({"id": 1, "title": "t", "body": PROSE}, {}),
        ({"data": {"the file": {"正文": PROSE}}}, {}),
        ([{"id": 1, "body": PROSE}], {}),
        ({"pages": [{"id": 1, "body": PROSE}]}, {"select": "pages[*].{text: body}"}),
        ({"id": 1, "body": PROSE}, {"summary": "It says: {{ output.body }}"}),
        ({"id": 1, "body": PROSE}, {"max_chars": 500, "warn": [{"when": "`true`", "message": "careful " * 90}]}),
    ],
)
async def test_a_text_inside_a_result_is_read_on_from_where_it_was_cut(open_reach, upstream, data, result):
    reach = await open_reach(upstream.tool("page", data, result=result))
    summary = (await reach.call("page", {})).summary
    beginning = json.loads(re.search(r"begins: (.*)", summary)[1])
    assert beginning
    assert beginning + await rest_after(reach, summary, max_chars=7000) == PROSE


@pytest.mark.parametrize("max_chars", [700, 2000, 6000])
async def test_of_many_long_texts_each_that_is_begun_is_read_on(open_reach, upstream, max_chars):
    texts = {f"part{n}": UNBROKEN[n * 1000 :][:2500] for n in range(6)}
    reach = await open_reach(upstream.tool("page", {"id": 1, **texts}, result={"max_chars": max_chars}))
    summary = (await reach.call("page", {})).summary
    beginnings = dict(re.findall(r"(part\d) .* begins: (.*)", summary))
    assert beginnings
    assert "…" not in summary
    for key, beginning in beginnings.items():
        hint = re.search(f'reach_raw {{"query":"{key}".*"offset".*', summary)[0]
        assert json.loads(beginning) + await rest_after(reach, hint) == texts[key]


async def test_a_text_that_is_cut_in_a_table_is_read_on_too(open_reach, upstream):
    reach = await open_reach(upstream.tool("page", [{"id": 1, "body": "好"}, {"id": 2, "body": UNBROKEN}]))
    summary = (await reach.call("page", {})).summary
    assert re.search(r"\n2\|(.*)…", summary)[1] + await rest_after(reach, summary) == UNBROKEN


async def test_offset_and_max_chars_count_characters(open_reach, upstream):
    reach = await open_reach(upstream.tool("page", UNBROKEN * 7))
    call = {"action_id": (await reach.call("page", {})).action_id}
    part = await reach.call("reach_raw", {**call, "offset": 100, "max_chars": 5})
    assert (part.output, hint_of(part.summary)) == (UNBROKEN[100:105], {**call, "offset": 105, "max_chars": 5})
    most = await reach.call("reach_raw", {**call, "max_chars": 50_000})
    assert 49_000 < hint_of(most.summary)["offset"] < len(most.summary) <= 50_000
    for wrong in [{"offset": 63_001}, {"offset": -1}, {"max_chars": 50_001}, {"max_chars": 0}]:
        assert (await reach.call("reach_raw", {**call, **wrong})).status == "param_error"


async def test_data_is_shown_whole_at_a_larger_size_and_as_json_from_an_offset(open_reach, upstream):
    rows = [{"id": n, "name": f"row {n}"} for n in range(500)]
    reach = await open_reach(upstream.tool("rows", rows))
    call = {"action_id": (await reach.call("rows", {})).action_id}
    large = await reach.call("reach_raw", {**call, "max_chars": 20_000})
    assert (json.loads(large.summary), large.flags) == (rows, [])
    assert json.loads(await rest_after(reach, f"reach_raw {json.dumps({**call, 'offset': 0})}")) == rows


async def test_a_secret_is_masked_wherever_the_text_is_cut(open_reach, upstream):
    secret = "sk-0123456789abcdef"
    tool = upstream.tool("page", Answer(f"key {secret} " * 400), execution={"credential": "api"})
    reach = await open_reach(tool, credentials={"api": {"bearer": secret}})
    summary = (await reach.call("page", {})).summary
    assert STRETCH.fullmatch(summary)[1] + await rest_after(reach, summary, max_chars=333) == "key *** " * 400


def file_of(content):
    return {"name": "notes.txt", "encoding": "base64", "content": base64.encodebytes(content).decode()}


@pytest.mark.parametrize("wrap", [lambda it: it, lambda it: {"files": [it]}])
async def test_base64_is_read_as_its_text_with_secrets_masked(open_reach, upstream, wrap):
    data = wrap(file_of(f"<password>hunter2-hunter2</password>{PROSE}<password>tiger7-tiger7</password>".encode()))
    reach = await open_reach(upstream.tool("page", data))
    action = await reach.call("page", {})
    text = json.loads(re.search(r"begins: (.*)", action.summary)[1]) + await rest_after(reach, action.summary)
    assert (text, action.output) == (f"<password>***</password>{PROSE}<password>***</password>", data)


async def test_short_base64_is_shown_as_text_unless_it_is_binary(open_reach, upstream):
    reach = await open_reach(upstream.tool("page", file_of("你好".encode()), file_of(b"\xff\xd8\xff")))
    assert "from_base64(content): 你好" in (await reach.call("page", {})).summary
    assert "/9j/" in (await reach.call("page", {})).summary
