"""Greedy slots, loose types and other dialects of patterns."""

import pytest

from support.openapi import parameter, request_body
from support.upstream import schema


@pytest.mark.parametrize(
    ("slot", "keys", "is_greedy"),
    [
        *((each, {}, True) for each in ("{v+}", "{+v}", "{*v}", "{**v}", "{v*}", "{v...}", "*v", ":v*")),
        *((each, {}, True) for each in ("{v:.*}", "{v: .+}", "{v:path}", "{v=**}", "{v=a/*}")),
        *(("{v}", {key: True}, True) for key in ("allowReserved", "x-ms-skip-url-encoding", "x-multi-segment")),
        *((each, {}, False) for each in ("{v}", "{v:[^/]+}", "{v=*}", "{v?}", ":v")),
    ],
)
async def test_a_slot_keeps_its_slashes_only_if_the_document_says_so(upstream, imported, slot, keys, is_greedy):
    reach = await imported({"parameters": [parameter("v", "path", **keys)]}, path=f"/{slot}")
    await reach.call("op", {"v": "a/b c"})
    assert upstream.received[0].target == ("/api/a/b%20c" if is_greedy else "/api/a%2Fb%20c")


async def test_a_resource_name_is_held_to_its_template(upstream, imported):
    reach = await imported({"parameters": [parameter("job.name", "path")]}, path="/{job.name=shops/*/jobs/*}:run")
    names = ("shops/1/jobs/2", "shops/1", "shops/1/jobs/2/keys/3")
    assert [(await reach.call("op", {"job.name": each})).status for each in names] == ["ok", *["param_error"] * 2]
    assert upstream.received[0].target == "/api/shops/1/jobs/2:run"


@pytest.mark.parametrize("port", [{"type": "string", "format": "int-or-string"}, {"x-kubernetes-int-or-string": True}])
async def test_an_int_or_string_stays_what_it_was(upstream, imported, port):
    reach = await imported(
        request_body(schema(ports={"type": "array", "items": {"$ref": "#/c/port"}})), c={"port": port}
    )
    await reach.call("op", {"ports": [8080, "http", "25%"]})
    assert upstream.received[0].json == {"ports": [8080, "http", "25%"]}


@pytest.mark.parametrize("pattern", [r"\A[a-z]+\Z", r"^[\w-.]+$", "^[[:alpha:]]+$"])
async def test_a_pattern_in_another_dialect_is_checked(imported, pattern):
    reach = await imported(request_body(schema(v={"type": "string", "pattern": pattern})))
    assert [(await reach.call("op", {"v": each})).status for each in ("ok", "!")] == ["ok", "param_error"]


@pytest.mark.parametrize(
    ("name", "example", "given", "sent"),
    [
        ("date-time", "2020-03-04 05:06:07", "2026-01-05 09:30:00", "2026-01-05 09:30:00"),
        ("date-time", "2020-03-04 05:06:07", "Jan 5 2026 3pm", "2026-01-05 15:00:00"),
        ("date-time", "2020-03-04 05:06:07", "2026-01-05T09:30:00Z", "2026-01-05T09:30:00Z"),
        ("date", "25/12/2020", "Jan 5 2026", "05/01/2026"),
        ("date", "03/04/2020", "Jan 5 2026", None),
        ("date", "2020-03-04T00:00:00Z", "Jan 5 2026", "2026-01-05"),
        ("uuid", "usr_123", "usr_456", "usr_456"),
        ("uuid", "string", "usr_456", None),
    ],
)
async def test_an_example_at_odds_with_its_format_is_taken_too(upstream, imported, name, example, given, sent):
    reach = await imported({"parameters": [parameter("v", value={"type": "string", "format": name}, example=example)]})
    assert (await reach.call("op", {"v": given})).status == ("ok" if sent else "param_error")
    assert [each.query["v"] for each in upstream.received] == ([[sent]] if sent else [])


@pytest.mark.parametrize(
    ("given", "sent"),
    [("2026-01-05T09:30Z", "2026-01-05T09:30:00+00:00"), ("2026-01-05 09:30:45+02:00", "2026-01-05T09:30:45+02:00")],
)
async def test_an_example_never_costs_a_time_its_zone(upstream, imported, given, sent):
    at = {"type": "string", "format": "date-time", "example": "2017-07-21 17:32:28"}
    reach = await imported(request_body(schema(at=at)), settings={"timezone": "Asia/Shanghai"})
    await reach.call("op", {"at": given})
    assert upstream.received[0].json == {"at": sent}


async def test_a_slot_may_hold_the_slash_before_it(upstream, imported):
    await (await imported({"parameters": [parameter("v", "path")]}, path="{/v*}")).call("op", {"v": "a/b"})
    assert upstream.received[0].target == "/api/a/b"
