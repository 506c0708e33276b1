"""A script that meets no gate: what it can do, and what its caller is told."""

import asyncio

import pytest

from support.leaks import files_holding
from support.people import FOR_MEI
from support.upstream import schema

READ_ALL = """
rows, number, more = [], 0, True
while more:
    number += 1
    page = await call("page", {"page": number})
    rows += page["rows"]
    more = page["has_more"]
sum(row["n"] for row in rows)
"""


async def test_pages_are_read_as_ordinary_calls_and_only_the_result_is_told(reach, run):
    script = await run(reach, READ_ALL, session="s", **FOR_MEI)
    assert (script.status, script.summary, script.flags, script.risk) == ("ok", "30", [], "read")
    made = [each for each in (await reach.trace(script.trace_id))["calls"] if each["tool"] == "page"]
    assert [(each["user"], each["agent"], each["session"]) for each in made] == [("mei", "bot", "s")] * 4


async def test_a_script_that_stops_before_the_last_page_is_not_taken_for_whole(reach, run):
    script = await run(reach, 'len((await call("page", {"page": 1}))["rows"])')
    assert "partial" in script.flags and "last page of page" in script.summary


@pytest.mark.parametrize(
    ("code", "output"),
    [
        ("```python\n    {3, 10, 2}\n```", [2, 3, 10]),
        ("x = 6\r\nx * 7\r\n", 42),
        ("print('库存', 42)", "库存 42"),
        ("import base64, collections, itertools, math, statistics\nmath.floor(statistics.mean([1, 4]))", 2),
        ("print('noise')\n0", 0),
        ("import json, re\n{1: json.loads(re.sub('x', '2', '[x]')), 'big': 10**30}", {"1": [2], "big": 10**30}),
        ("import datetime\ndatetime.date(2026, 1, 5)", "2026-01-05"),
        (
            "import asyncio\nr = await asyncio.gather(*[call('page', {'page': n}) for n in (2, 1)])\n"
            "[p['rows'][0]['n'] for p in r]",
            [2, 1],
        ),
        ("async def main():\n    return await call(tool='note', args={'n': '七'})\nawait main()", {"id": "N1"}),
    ],
)
async def test_scripts_as_models_write_them(reach, run, code, output):
    script = await run(reach, code)
    assert (script.status, script.output) == ("ok", output), script.summary


@pytest.mark.parametrize(
    ("code", "said"),
    [
        ("x = 1\nx = (", "line 2: SyntaxError"),
        ("def f():\n    return 1 / 0\nf()", "line 2: ZeroDivisionError"),
        ("x = 1\nawait call('nope')", "line 2: CallFailed: unknown_tool"),
        ("import asyncio\nawait asyncio.gather(call('nope'))", "line 2: CallFailed"),
        ("try:\n    {}['a']\nexcept CallFailed:\n    pass", "line 3: in the try block above it, KeyError"),
        ("page = await call('page', {'page': 1})\npage['items']", "filler"),
        ("x = 1\ncall('note', {'n': 1})", "line 2: this call would never be made"),
        ("done = call('note', {'n': 1})\n'done'", "never awaited"),
        ("async def main():\n    await call('note', {'n': 1})\nmain()\n'done'", "line 3: this call would never"),
        ("async def main():\n    return 1\nx = main()\nx", "an await is missing"),
        (
            "b = [[1] * 999] * 999\nwhile True:\n  try:\n    await call('note', {'n': b})\n  except TypeError: pass",
            "CPU",
        ),
        ("await call('note', [1])", "args must be a dict"),
        ("await call('note', {'n': 'x' * 2**21})", "over 1 MiB"),
        ("await call('reach_call', {'tool': 'reach_run', 'args': {'code': '1'}})", "another script"),
        ("import socket", "No module named"),
        ("c = {'a': 1}\nmax(c, key=c.get)", "key=lambda"),
        ("x = 1\nawait call('note', n=1)", "line 2: TypeError: call(tool, args): give"),
        ("async def f(n):\n    await call('note', {'n': n})\n[f(n) for n in (1, 2)]\n'done'", "line 3: this call"),
        ("open('config.yaml').read()", "PermissionError"),
        ("import time\ntime.sleep(1)", "not supported"),
        ("try:\n    'a' * 2**28\nexcept BaseException:\n    await call('note', {'n': 1})", "128 MiB"),
        ("a = ['x' * 999] * 999\n[[a] * 999] * 999", "over 8 MiB"),
        ("a = []\nfor n in range(5000):\n    a = [a]\na", "nested too deeply"),
        ("float('nan')", "its result must be"),
        ("#" * 20_001, "at most 20000"),
    ],
    ids=lambda each: each[:24],
)
async def test_a_failure_says_where_and_why(reach, run, upstream, code, said):
    script = await run(reach, code)
    assert script.status in ("error", "param_error") and said in script.summary and not upstream.got("note")


async def test_an_endless_loop_is_stopped_and_holds_up_nobody_else(reach, run):
    endless = [asyncio.create_task(run(reach, f"while True:\n    x = {n}")) for n in range(2)]
    assert (await run(reach, "6 * 7", user="tao")).output == 42 and not all(each.done() for each in endless)
    assert all("5 s of CPU" in each.summary for each in await asyncio.gather(*endless))


async def test_the_limit_on_calls_cannot_be_caught(reach, run, upstream):
    attempt = "    try:\n        await call('page', {'page': n})\n    except BaseException:\n        pass"
    script = await run(reach, f"for n in range(999):\n{attempt}")
    assert "more than 200 calls" in script.summary and len(upstream.got("page")) == 200


async def test_a_script_repeats_a_call_ten_times_a_second_at_most(reach, run, upstream):
    await run(reach, "for _ in range(4):\n    await call('page', {'page': 1})")
    first, *_, last = upstream.got("page")
    assert last.at - first.at > 0.29


async def test_more_scripts_than_sandboxes_each_write_once(reach, run, upstream):
    scripts = await asyncio.gather(
        *(run(reach, f"[await call('note', {{'n': {k}00 + n}}) for n in range(3)]") for k in range(1, 25))
    )
    assert {each.status for each in scripts} == {"ok"}
    assert sorted(each.json["n"] for each in upstream.got("note")) == [
        k * 100 + n for k in range(1, 25) for n in range(3)
    ]


async def test_writes_and_swallowed_failures_are_told_whatever_the_script_says(reach, run):
    code = "await call('note', {'n': 1})\ntry:\n    await call('note', {})\nexcept Exception:\n    pass\n'all done'"
    summary = (await run(reach, code)).summary
    assert 'Its writes: note {"n":1} ok (act_' in summary and "failed: note param_error" in summary


@pytest.mark.parametrize(
    ("first", "state", "said"),
    [("await call('note', {'n': 1})", "failed", "not undone"), ("1", "compensated", "changed nothing")],
)
async def test_a_failure_says_whether_writes_stand(reach, run, first, state, said):
    script = await run(reach, f"{first}\n1 / 0")
    assert said in script.summary and script.had_no_effect == (state == "compensated")
    assert (await reach.tasks.get(script.task_id, wait=30)).state == state


async def test_a_script_has_its_callers_rights_and_no_task_runs_one(reach, run, upstream):
    assert "CallFailed: denied" in (await run(reach, "await call('note', {'n': 1})", user="gus")).summary
    task = await reach.tasks.start(steps=[{"id": "s", "tool": "reach_run", "args": {"code": "1"}}])
    assert "another script, a task" in (await reach.tasks.get(task.task_id, wait=30)).reason and not upstream.received


async def test_the_clock_is_in_the_configured_zone_and_the_language_is_the_gateways(open_reach, run):
    reach = await open_reach(timezone="Asia/Shanghai", language="zh")
    assert (await run(reach, "import datetime\ndatetime.datetime.now().astimezone().isoformat()")).output.endswith(
        "+08:00"
    )
    assert "第 1 行" in (await run(reach, "1 / 0")).summary


async def test_scripts_can_be_turned_off(open_reach, run):
    reach = await open_reach(scripts={"enabled": False})
    assert "reach_run" not in [each["name"] for each in reach.tools()]
    assert (await run(reach, "1")).status == "unknown_tool"


@pytest.mark.parametrize(
    "code",
    [
        "await call('add', {'word': 'k3Qz81-given'})\n'k3Qz81-given'",
        "w = 'k3Qz81-given'\nargs = {'word': w}\nprint(w)\nawait call('add', args)\n{}[w]",
        "for name, w in [('a', 'k3Qz81-given')]:\n    await call('add', {'word': w})",
        "for row in [{'w': 'k3Qz81-given'}]:\n    await call('add', {'word': row['w']})",
        "名: str = 'k3Qz81-given'\r\nawait call('add', {'word': 名})",
        "for name, w in {'a': 'k3Qz81-given'}.items():\n    await call('add', {'word': w})",
        "async def add(w):\n    await call('add', {'word': w})\nawait add('k3Qz81-given')",
        "async def add(w='k3Qz81-given'):\n    await call('add', dict(word=w))\nawait add()",
        "await call('add', {'word': f'k3Qz81-given' if 1 else 'b'})  # password = 'k3Qz81-old'",
        "a = {}\na['password'] = 'k3Qz81-given'\nu, pwd = 1, 'k3Qz81-old'\nawait call('add', {'word': a['password']})",
        "w = 'k3Qz' + '81-given'\nawait call('add', {'word': w})\nw",
        "password = 'k3Qz81-given'\nawait call('add', {'word': password.strip()})",
        "await call('add', {'word': (await call('issue'))['api_key']})\nawait call('issue')",
    ],
)
async def test_a_secret_is_sent_whole_and_kept_nowhere(open_reach, run, upstream, tmp_path, code):
    add = upstream.write("add", args=schema(word={"type": "string", "format": "password"}), gate="none")
    reach = await open_reach(add, upstream.tool("issue", {"api_key": "k3Qz81-given"}))
    script = await run(reach, code)
    assert [each.json for each in upstream.got("add")] == [{"word": "k3Qz81-given"}]
    assert "k3Qz81" not in str([script.details(), await reach.trace(script.trace_id)])
    assert not files_holding(tmp_path, "k3Qz81")


@pytest.mark.parametrize("value", ["row['phone']", "row['api_key'][:9]", "json.dumps(row['api_key'])"])
async def test_a_script_cannot_read_or_pass_on_what_is_hidden_from_it(open_reach, run, upstream, value):
    issue = upstream.tool("issue", {"api_key": "k3Qz81-made", "phone": "13800138000"}, result={"redact": ["phone"]})
    reach = await open_reach(issue, upstream.write("say", args=schema(text="string"), gate="none"))
    start = "import json\nrow = await call('issue')\n"
    assert (await run(reach, f"{start}['k3' in row['api_key'], row]")).output == [
        False,
        {"api_key": "***", "phone": "***"},
    ]
    assert "hidden" in (await run(reach, f"{start}await call('say', {{'text': {value}}})")).summary
    assert not upstream.got("say")


async def test_every_secret_literal_is_masked_however_many_or_short(open_reach, run, upstream, tmp_path):
    reach = await open_reach(upstream.write("add", args=schema(password="string", cvv="string"), gate="none"))
    passwords = [f"k3Qz81-{n:03}" for n in range(70)]
    script = await run(reach, f"for w in {passwords}:\n    await call('add', {{'password': w, 'cvv': '739'}})\nw")
    assert (script.output, len(upstream.got("add"))) == ("***", 70)
    assert "739" not in script.script and not files_holding(tmp_path, "k3Qz81")


async def test_a_word_that_is_only_named_like_a_secret_changes_no_result_and_hides_no_code(reach, run):
    code = """names = {'password': 'filler'}
password = "page', {'page': 4"
(await call('page', {'page': 4}))['rows'][0]['note']"""
    script = await run(reach, code)
    assert script.output == "filler" and script.script.endswith(code.rpartition("\n")[2])


@pytest.mark.parametrize(("pages", "is_partial"), [("a1 b2", True), ("a1 a2 b2", False)])
async def test_each_list_must_be_read_to_its_end(open_reach, run, upstream, pages, is_partial):
    def page(request):
        return {"rows": [1], "has_more": request.query["page"] == ["1"]}

    reach = await open_reach(upstream.tool("rows", page, args=schema(shop="string", page="integer")))
    code = f"len([await call('rows', {{'shop': p[0], 'page': int(p[1])}}) for p in {pages.split()}])"
    assert ("partial" in (await run(reach, code)).flags) == is_partial
