from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from agent_reach import repair_arguments
from support.upstream import schema

NOW = datetime(2026, 1, 14, 23, 30, tzinfo=ZoneInfo("Asia/Shanghai"))  # a Wednesday
PHONE = {"type": "string", "format": "phone"}
DAYS = {
    "2026-01-19": [
        "下禮拜一",
        "下个星期一",
        "下週一",
        "next Monday",
        "五天后",
        "1月19日(周一)",
        "Mon, Jan 19th",
        "the 19th",
    ],
    "2026-01-11": ["3天前", "大前天", "上周日", "three days ago", "last Sunday", "二〇二六年一月十一号", 20260111],
    "2026-01-28": ["in two weeks", "两周后", "下下周三", "28/01/2026", "January twenty-eighth", "2026-01-28T23:00:00Z"],
    "2026-02-28": ["下个月底", "end of next month", "2月最后一天", "last Saturday of February", "end of February"],
    "2025-12-25": ["Dec 25", "12月25日", "Christmas", "去年圣诞节"],
}
MOMENTS = {
    "2026-01-15T00:00:00+08:00": ["明天", "今晚12点", "in half an hour", "半小时后"],
    "2026-01-15T09:00:00+08:00": ["明早", "明天上午", "tomorrow morning", "周四上午九点", "2026-01-15T09:00"],
    "2026-01-15T12:00:00+08:00": ["明天中午", "noon tomorrow", "tomorrow 12pm"],
    "2026-01-15T20:30:00+08:00": ["明晚八点半", "tomorrow at half past eight in the evening", "8.30 p.m. tomorrow"],
    "2026-01-15T09:00:00-05:00": ["2026-01-15 09:00:00 -0500", "Jan 15 2026 9am UTC-5"],
}


def repair(wanted, given, now=NOW):
    wanted = {"type": "string", "format": wanted} if isinstance(wanted, str) else wanted
    fixed = repair_arguments(schema(v=wanted), {"v": given}, now=now)
    return "refused" if fixed.errors else fixed.args["v"]


@pytest.mark.parametrize(
    ("kind", "given", "wanted"),
    [
        (kind, x, wanted)
        for kind, table in [("date", DAYS), ("date-time", MOMENTS)]
        for wanted in table
        for x in table[wanted]
    ],
)
def test_a_date_is_read_as_people_write_it(kind, given, wanted):
    assert repair(kind, given) == wanted


@pytest.mark.parametrize(
    "given",
    [
        *[
            "3点",
            "明天3点",
            "三四天后",
            "1月19日周二",
            "下周",
            "周末",
            "5日前",
            "农历1月5日",
            "明天25点",
            "下午3点",
            "",
            "2026",
        ],
        *["tomorrow at 3", "Tue Jan 19", "3/4", "Jan 2026", "a few days ago", "tonight 2am", "not tomorrow"],
        *[
            "tomorrow 09:00-10:00",
            "tomorrow 3pm CST",
            "Jan 5-10",
            "tomorrow 3-4pm",
            "Monday Tuesday",
            "in 9999999 years",
        ],
    ],
)
def test_an_uncertain_moment_is_refused(given):
    assert repair("date-time", given) == "refused"


def test_changes_of_the_clocks_are_respected():
    now = datetime(2026, 3, 7, 12, tzinfo=ZoneInfo("America/New_York"))
    assert repair("date-time", "tomorrow 2:30am", now) == repair("date-time", "2026-11-01 01:30", now) == "refused"
    assert repair("date-time", "in 24 hours", now) == "2026-03-08T13:00:00-04:00"


@pytest.mark.parametrize(
    ("wanted", "given", "expected"),
    [
        ("time", "下午3点", "15:00:00+08:00"),
        ("email", "MAILTO:Wu @ Example.org ", "Wu@example.org"),
        ("email", "a@b.org, c@d.org", "refused"),
        (PHONE, 13912345678, "13912345678"),
        (PHONE, "+86 139-1234-5678", "+8613912345678"),
        (PHONE, "call 13912345678", "refused"),
        (PHONE, 12, "refused"),
        ({**PHONE, "x-region": "US"}, "13912345678", "refused"),
        ({**PHONE, "x-region": "US", "x-phone": "e164"}, "(202) 555-0123", "+12025550123"),
        ({"anyOf": [PHONE, {"type": "null"}]}, "12", "refused"),
        ({"anyOf": [PHONE, {"type": "null"}]}, "null", None),
        ({"anyOf": [PHONE, {"type": "string", "format": "email"}]}, "mailto:a@B.org", "a@b.org"),
        ({"type": "array", "items": PHONE}, "13912345678,12", "refused"),
        ({"type": "array", "items": {"type": "string", "format": "date"}}, "Monday, Jan 5", ["2026-01-05"]),
        ({"type": "array", "items": {"type": "string", "format": "date"}}, "今天、明天", ["2026-01-14", "2026-01-15"]),
    ],
)
def test_other_formats_and_their_unions(wanted, given, expected):
    assert repair(wanted, given) == expected
