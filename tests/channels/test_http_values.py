"""Slashes, digits and file names reach the other system as they were given."""

import pytest

from support.openapi import parts_of
from support.people import FOR_MEI
from support.upstream import schema


@pytest.mark.parametrize(
    ("key", "target"),
    [
        ("2026/q 1.txt", "/op/2026/q%201.txt"),
        ("folder/", "/op/folder/"),
        ("a/b?c=1#d", "/op/a/b%3Fc%3D1%23d"),
        ("%2e%2e/a%2Fb", "/op/%252e%252e/a%252Fb"),
        ("/a//b", "/op/%2Fa/%2Fb"),
        *((each, None) for each in ("", "..", "../a", "a/../../b", "a/./b", "a/..", "a\\..\\b")),
    ],
)
@pytest.mark.parametrize("path", ["/{key+}", "/{+key}"])
async def test_a_greedy_slot_keeps_its_slashes_and_its_place(upstream, open_reach, path, key, target):
    reach = await open_reach(upstream.tool("op", path=path, args=schema(key="string")))
    assert (await reach.call("op", {"key": key})).status == ("ok" if target else "param_error")
    assert [each.target for each in upstream.received] == ([target] if target else [])


@pytest.mark.parametrize(
    ("kind", "given", "sent"),
    [
        ("number", "1767600000.120300", "1767600000.120300"),
        ("number", "10.00", "10.00"),
        ("number", "007.50", "007.50"),
        ("integer", "007", "007"),
        ("integer", "10.00", "10"),
        ("number", "1,000", "1000"),
        ("number", "1e3", "1000"),
        ("number", 1e-7, "0.0000001"),
        ("number", 1e21, "1000000000000000000000"),
        ("integer", "12345678901234567890123", "12345678901234567890123"),
    ],
)
@pytest.mark.parametrize("body_type", ["form", "multipart"])
async def test_a_number_keeps_its_digits_wherever_it_travels_as_text(
    upstream, open_reach, kind, given, sent, body_type
):
    execution = {"body_type": body_type, "parameters": {"q": {"in": "query"}, "h": {"in": "header"}}}
    args = schema(p=kind, q={"type": "array", "items": {"type": kind}}, h=kind, f=kind)
    reach = await open_reach(upstream.write("op", path="/{p}", args=args, execution=execution))
    waiting = await reach.call("op", {"p": given, "q": [given], "h": given, "f": given})
    await reach.decide(waiting.action_id, approve=True)
    (got,) = upstream.received
    field = got.body.decode()[2:] if body_type == "form" else parts_of(got)[0].get_payload()
    assert (got.target, got.headers["h"], field) == (f"/op/{sent}?q={sent}", sent, sent)


async def test_json_and_arithmetic_get_the_number(upstream, open_reach):
    execution = {"query": {"id": "{{ args.id }}", "cents": "{{ mul(args.yuan, `100`) }}"}}
    args = schema(id="integer", yuan="integer", n="integer")
    reach = await open_reach(upstream.write("op", args=args, execution=execution, gate="none"))
    await reach.call("op", {"id": "01", "yuan": "02", "n": "03"})
    assert (upstream.received[0].target, upstream.received[0].json) == ("/op?id=01&cents=200", {"n": 3})


async def test_a_secret_number_keeps_its_digits_while_it_waits(upstream, open_reach):
    reach = await open_reach(upstream.write("op", args=schema(otp="integer"), execution={"body_type": "form"}))
    waiting = await reach.call("op", {"otp": "012345"})
    done = await reach.decide(waiting.action_id, approve=True)
    assert upstream.received[0].body == b"otp=012345" and "12345" not in str([done.args, done.repairs, done.summary])
    assert "12345" not in waiting.summary + waiting.preview


@pytest.mark.parametrize(
    ("keys", "shown"),
    [({}, 'op {"v":1.1,"n":2.5} (sent as v=1.10)'), ({"preview": "Drop {{ args.v }}"}, "Drop 1.1 (sent as v=1.10)")],
)
async def test_the_person_who_is_asked_sees_the_digits_that_are_sent(upstream, open_reach, keys, shown):
    reach = await open_reach(upstream.write("op", path="/{v}", args=schema(v="number", n="number"), **keys))
    assert (await reach.call("op", {"v": "1.10", "n": "2.50"})).preview == shown


async def test_other_digits_are_another_target_but_the_same_amount(upstream, open_reach):
    keys = {"args": schema(v="number", amount="number"), "execution": {"body_type": "form"}, "gate": "none"}
    reach = await open_reach(upstream.write("op", path="/{v}", duplicate={"within_s": 60}, **keys))
    for version, amount in [("1.10", "10.50"), ("1.1", "10.50"), ("1.10", 10.5)]:
        await reach.call("op", {"v": version, "amount": amount})
    assert [each.target for each in upstream.received] == ["/op/1.10", "/op/1.1"]


@pytest.mark.parametrize("args", [{}, {"args": {"v": "{{ args.v }}"}}])
@pytest.mark.parametrize(("kind", "given"), [("number", "1.10"), ("integer", "007")])
async def test_a_look_up_has_the_same_target_as_its_call(upstream, open_reach, args, kind, given):
    keys = {"path": "/{v}", "args": schema(v=kind)}
    write = upstream.write("op", gate="none", exists=[{"tool": "find", **args}], **keys)
    await (await open_reach(upstream.tool("find", **keys), write)).call("op", {"v": given})
    assert [each.target for each in upstream.received] == [f"/find/{given}", f"/op/{given}"]


async def test_a_caller_cannot_respell_a_bound_number(upstream, open_reach):
    reach = await open_reach(upstream.tool("op", args=schema(owner="integer"), bind={"owner": 7}))
    await reach.call("op", {"owner": "007"}, **FOR_MEI)
    assert upstream.received[0].target == "/op?owner=7"


@pytest.mark.parametrize(
    ("given", "name", "media_type"),
    [
        ("data:text/csv;name=march.csv;base64,YSxi", "march.csv", "text/csv"),
        ("data:text/csv;charset=utf-8;filename=%E4%B8%89%E6%9C%88.csv;base64,YSxi", "三月.csv", "text/csv"),
        ("data:text/csv;name=三月 (1), final.csv;base64,YSxi", "三月 (1), final.csv", "text/csv"),
        ('data:;name="a;b.csv";base64,YSxi', "a;b.csv", "text/csv"),
        ("data:text/csv;name=a.csv,a%2Cb", "a.csv", "text/csv"),
        ("data:text/csv;name=..%2F..%5Ca.csv;base64,YSxi", "a.csv", "text/csv"),
        ("data:text/csv;name=a%22%0D%0AX: 1%00.csv;base64,YSxi", "a%22X: 1.csv", "text/csv"),
        (f"data:text/csv;name={'长' * 200}.csv;base64,YSxi", f"{'长' * 83}.csv", "text/csv"),
        ("data:text/csv;name=..;base64,YSxi", "upload.csv", "text/csv"),
        ("data:text/csv;base64;name=a.csv,YSxi", "a.csv", "text/csv"),
        ("DATA:text/csv; name=a.csv; BASE64,YS\r\nxi", "a.csv", "text/csv"),
        ("a,b", "upload.txt", "application/octet-stream"),
    ],
)
async def test_an_upload_is_named_by_its_data_url(upstream, open_reach, given, name, media_type):
    execution = {"body_type": "multipart", "files": ["f"]}
    reach = await open_reach(upstream.write("op", args=schema(f="string"), execution=execution, gate="none"))
    await reach.call("op", {"f": given})
    assert f'filename="{name}"\r\nContent-Type: {media_type}\r\n\r\na,b\r\n'.encode() in upstream.received[0].body


@pytest.mark.parametrize(
    ("given", "content"),
    [
        ("data:text/html;name=a.html;base64,YSxi", "a,b"),
        ("data:text/html;name=a.html,url=data:image/png;base64,YSxi", "url=data:image/png;base64,YSxi"),
    ],
)
async def test_one_data_url_is_one_whole_file(upstream, open_reach, given, content):
    execution = {"body_type": "multipart", "files": ["f"]}
    args = schema(f={"type": "array", "items": {"type": "string"}})
    await (await open_reach(upstream.write("op", args=args, execution=execution, gate="none"))).call("op", {"f": given})
    (part,) = parts_of(upstream.received[0])
    assert (part.get_filename(), part.get_payload()) == ("a.html", content)
