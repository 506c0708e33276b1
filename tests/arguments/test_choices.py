from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from agent_reach import repair_arguments
from agent_reach.arguments.choices import told
from agent_reach.core.messages import Translator
from support.upstream import schema

NOW = datetime(2027, 1, 14, 8, tzinfo=ZoneInfo("Asia/Shanghai"))
DATE, MOMENT, TIME = ({"type": "string", "format": name} for name in ("date", "date-time", "time"))
WORDS = {"type": "array", "items": {"type": "string"}}
DATES = {"type": "array", "items": DATE}
STAY = schema("", nights="integer", note="string", first_day={**DATE, "x-aliases": ["入住"]}, guests=WORDS)


def lines(wanted, given, language="en"):
    fixed = repair_arguments(schema(v=wanted), {"v": given}, now=NOW)
    assert fixed.repairs and not fixed.errors
    return told(fixed.repairs, Translator(language))


@pytest.mark.parametrize(
    ("wanted", "given", "line"),
    [
        (DATE, "Mar 5", 'v: "Mar 5" was read as 2027-03-05.'),
        (DATE, "Mar 5 27", 'v: "Mar 5 27" was read as 2027-03-05.'),
        (DATE, "明天", 'v: "明天" was read as 2027-01-15.'),
        (DATE, "Friday", 'v: "Friday" was read as 2027-01-15.'),
        (DATE, "2027-03-05T23:00:00Z", 'v: "2027-03-05T23:00:00Z" was read as 2027-03-05.'),
        (MOMENT, "2027-03-05", 'v: "2027-03-05" was read as 2027-03-05T00:00:00+08:00.'),
        (MOMENT, "2027-03-05 09:30", 'v: "2027-03-05 09:30" was read as 2027-03-05T09:30:00+08:00.'),
        (MOMENT, "北京时间2027年3月5日下午", 'v: "北京时间2027年3月5日下午" was read as 2027-03-05T15:00:00+08:00.'),
        (TIME, "afternoon", 'v: "afternoon" was read as 15:00:00+08:00.'),
        ("number", "1,234", 'v: "1,234" was read as 1234.'),
        (WORDS, "P0, P1", 'v: "P0, P1" was read as 2 items: ["P0","P1"].'),
        (DATES, "Monday, Mar 8", 'v[0]: "Monday, Mar 8" was read as 2027-03-08.'),
        (DATES, '["2027/1/1", "Mar 5"]', 'v[1]: "Mar 5" was read as 2027-03-05.'),
        (STAY, "{nights: '2', FirstDay: 'Mar 5'}", 'v.first_day: "Mar 5" was read as 2027-03-05.'),
        (STAY, '{"note": null, "入住": "Mar 5"}', 'v.first_day: "Mar 5" was read as 2027-03-05.'),
        ({"type": "array", "items": STAY}, {"guests": "a,b"}, 'v[0].guests: "a,b" was read as 2 items: ["a","b"].'),
        (
            {"type": "array", "items": STAY},
            "{}, {first_day: 'Mar 5'}",
            'v[1].first_day: "Mar 5" was read as 2027-03-05.',
        ),
    ],
)
def test_a_choice_is_told(wanted, given, line):
    assert lines(wanted, given) == [line]


@pytest.mark.parametrize(
    ("wanted", "given"),
    [
        ("integer", "100"),
        ("number", "1,234.56"),
        ("boolean", "yes"),
        ({"enum": ["paid"]}, "PAID"),
        (WORDS, "P0"),
        (WORDS, '["a,b", "c"]'),
        (WORDS, '{"a": "b,c"}'),
        (DATE, "2027年3月5日"),
        (DATE, 20270305),
        (DATES, "2027/3/5,"),
        (MOMENT, "2027-03-05 09:30 +0800"),
        (STAY, '{"nights": "2", "first_day": "2027-03-05"}'),
        (schema("", day={**DATE, "default": "2027-03-05"}), "{}"),
    ],
)
def test_a_repair_that_loses_nothing_is_not(wanted, given):
    assert lines(wanted, given) == []


def test_it_is_told_in_chinese():
    assert lines(DATE, "明天", "zh") == ['v："明天" 已理解为 2027-01-15。']


@pytest.mark.parametrize(
    ("given", "value"),
    [
        ("***", "***"),
        ("***", ["a", "b"]),
        ("a,b", "***"),
        ("a,b", ["***", "***"]),
        ('{"pin": "1,234"}', {"pin": "***"}),
    ],
)
def test_nothing_is_told_of_a_masked_value(given, value):
    assert told([{"path": "v", "from": given, "to": value}], Translator()) == []


def test_a_reading_that_a_bound_value_replaced_is_not_told():
    read = {"path": "day", "from": "Mar 5", "to": "2027-03-05"}
    assert told([read, {"path": "day", "from": "2027-03-05", "to": "2027-01-01", "kind": "bound"}], Translator()) == []


def test_many_choices_take_a_few_short_lines_that_name_every_argument():
    wanted = schema(days=DATES, **dict.fromkeys("abcd", WORDS))
    given = {"days": ["Mar 5"] * 50, **dict.fromkeys("abcd", "x\ny, " * 500 + "z")}
    said = told(repair_arguments(wanted, given, now=NOW).repairs, Translator())
    assert [line.partition(":")[0] for line in said[:-1]] == ["days[0]", "days[1]", "a", "b", "c"]
    assert said[-1] == "More values were interpreted in: days, d."
    assert all(len(line) < 200 and "\n" not in line for line in said)
