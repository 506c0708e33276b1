"""A `format` whose pattern or example is at odds with it."""

import pytest

from agent_reach import repair_arguments
from support.upstream import schema

SPACED = r"^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d$"
REFUSED = None


@pytest.mark.parametrize(
    ("name", "pattern", "given", "sent"),
    [
        ("date-time", SPACED, "2026-01-05 09:30:00", "2026-01-05 09:30:00"),
        ("date-time", SPACED, "2026年1月5日下午3点", "2026-01-05 15:00:00"),
        ("date-time", SPACED, "2026-01-05T01:30:00Z", "2026-01-05 09:30:00"),
        ("date-time", SPACED, "soon", REFUSED),
        ("date-time", r"^\d{4}-\d\d-\d\d \d\d:\d\d$", "2026-01-05 09:30:00", "2026-01-05 09:30"),
        ("date-time", r"^\d{4}-\d\d-\d\d \d\d:\d\d$", "2026-01-05 09:30:45", REFUSED),
        ("date-time", r"^\d{14}$", "2026-01-05 09:30", "20260105093000"),
        ("date-time", r"^\d{4}-\d\d-\d\d$", "Jan 5 2026", "2026-01-05"),
        ("date-time", r"^[\d-]+T[\d:]+\.\d{3}Z$", "2026-01-05 09:30", "2026-01-05T01:30:00.000Z"),
        ("date-time", r"^[\d-]+T[\d:]+Z$", "2026-13-45T01:30:00Z", REFUSED),
        ("date-time", r"^\d{10}$", "1767600000", "1767600000"),
        ("date", r"^\d{4}/\d\d/\d\d$", "2026-01-05", "2026/01/05"),
        ("date", r"^\d\d/\d\d/\d{4}$", "05/01/2026", "05/01/2026"),
        ("date", r"^\d\d/\d\d/\d{4}$", "2026-01-05", REFUSED),
        ("date", r"^[0-3]\d/[01]\d/\d{4}$", "2026-01-05", "05/01/2026"),
        ("date", r"^2031-", "2031-99-99", REFUSED),
        ("time", r"^\d\d:\d\d$", "3pm", "15:00"),
        ("uuid", r"^[0-9a-f]{32}$", "ab" * 16, "ab" * 16),
        ("email", r"@corp\.example$", "not an address@corp.example", REFUSED),
    ],
)
async def test_a_pattern_wins_over_the_format_that_it_contradicts(upstream, open_reach, name, pattern, given, sent):
    args = schema(v={"type": "string", "format": name, "pattern": pattern})
    reach = await open_reach(upstream.write("op", args=args, gate="none"), timezone="Asia/Shanghai")
    action = await reach.call("op", {"v": given})
    assert action.status == ("ok" if sent else "param_error"), action.summary
    assert [each.json["v"] for each in upstream.received] == ([sent] if sent else [])


async def test_the_summary_says_how_a_time_was_read(upstream, open_reach):
    args = schema(v={"type": "string", "format": "date-time", "pattern": SPACED})
    reach = await open_reach(upstream.write("op", args=args, gate="none"), timezone="Asia/Shanghai")
    assert "was read as 2026-01-05 09:30:00" in (await reach.call("op", {"v": "2026-01-05T01:30:00Z"})).summary
    assert "was read as 2026-01-06 00:00:00" in (await reach.call("op", {"v": "2026-01-06"})).summary


def test_the_library_function_reads_formats_as_a_tool_does():
    at = {"type": "string", "format": "date-time", "pattern": SPACED}
    args = {"at": "2026-01-05 09:30:00", "port": 8080}
    fixed = repair_arguments(schema(at=at, port={"type": "string", "format": "int-or-string"}), args)
    assert (fixed.args, fixed.errors) == (args, [])
