from datetime import datetime
from itertools import cycle
from zoneinfo import ZoneInfo

import pytest
from jsonschema_rs import is_valid

from agent_reach import repair_arguments
from agent_reach.arguments import loose_json
from agent_reach.core.jsontext import decode, encode
from support.fuzzing import filling, mutations
from support.upstream import schema

pytestmark = pytest.mark.usefixtures("capped_memory")

NOWS = [
    datetime(2026, 1, 31, 12, tzinfo=ZoneInfo("Asia/Shanghai")),
    datetime(2028, 2, 29, 23, 59, tzinfo=ZoneInfo("America/New_York")),
    datetime(2026, 3, 28, 1, 30, tzinfo=ZoneInfo("Europe/London")),
]
DATES = (
    "后天下午3点|下周一|月底|二零二六年一月五日|2026/1/5 09:30:00+08:00|3小时30分钟后|1月5日周一"
    "|北京时间明晚八点半|明年3月第2周五"
    "|1826年1月5日|tomorrow 3pm|Jan 5 2026|in 2 weeks and 3 days|last friday of next month|quarter to 5 pm utc+8"
    "|2 days after christmas|end of march 2027|twenty first of may|1.5 hours ago|25/12/2026 at noon"
)
DATE_PIECES = "0|9|31|60|0000|9999|99999999999| |-|/|:|.|th|second|ninety|half|零|十|万|年|周|前|点|٣|²|İ|\0"
JSON = ['{"a": [1, 2.5, null], "b": {"c": "订\\n"}}', "```json\n{'a': 'it\\'s', b: True,}\n```", '["x", -1e3]']
JSON_PIECES = [*"{}[]'\"\\:, 0-e\n", "```", "1e999", "NaN", "\\ud800", "\ud800", "9" * 5000, "[" * 70]
VALUES = ["1,000", "一百零五点五", "1.5万", "-1e3", "是", "a、b", " mailto:a@B.org", "+86 138-0013-8000", *JSON]
WANTED = [
    *({"type": name} for name in ("integer", "number", "boolean", "object")),
    *({"type": "string", "format": name} for name in ("email", "phone")),
    {"type": "array", "items": {"type": ["integer", "null"]}},
    {"anyOf": [{"type": "number"}, {"type": "array", "items": {"type": "boolean"}}, {"enum": ["A、B"]}]},
]


def check(wanted, value, now=NOWS[0]):
    """Refused with a reason, or valid and in need of no second repair."""
    fixed = repair_arguments(schema(v=wanted), {"v": value}, now=now)
    encode([fixed.args, fixed.repairs, fixed.errors])
    if not fixed.errors:
        assert is_valid(wanted, fixed.args["v"], validate_formats=True), value
        assert not repair_arguments(schema(v=wanted), fixed.args, now=now).repairs, value
    return fixed


def test_dates():
    texts = mutations(DATES.split("|"), DATE_PIECES.split("|"), 2000)
    results = [
        check({"type": "string", "format": name}, text, now).errors
        for text, now in zip(texts, cycle(NOWS))
        for name in ("date", "date-time", "time")
    ]
    assert any(results) and not all(results)


def test_repair():
    for text in mutations(VALUES, [*JSON_PIECES, *"，．十亿负两@"], 1000):
        for wanted in WANTED:
            check(wanted, text)


def is_strict_json(text):
    try:
        decode(text)
    except ValueError:
        return False
    return True


def test_loose_json_reads_strict_json_as_a_strict_parser_does():
    for text in mutations(JSON, JSON_PIECES, 5000):
        try:
            value = loose_json.parse(text)
        except ValueError as refusal:
            assert not is_strict_json(text) or "given twice" in str(refusal), text
            continue
        assert decode(encode(value)) == value, text
        if is_strict_json(text):
            assert value == decode(text), text


@pytest.mark.parametrize("text", ["```" + filling("a"), *map(filling, ["[", "'\\", ", ", "9"])], ids=lambda t: t[:4])
def test_long_text_that_is_not_json_is_refused(text):
    assert repair_arguments({"type": "object"}, text).errors


@pytest.mark.parametrize(
    ("item", "unit"), [({"type": "integer"}, ", 0"), ({"type": "string", "format": "date"}, ",明天")]
)
def test_a_flood_of_values_to_repair_is_refused(item, unit):
    assert "over 20000 values" in check({"type": "array", "items": item}, f"1{filling(unit)}x").errors[0]


def test_a_fault_deep_in_a_recursive_union_is_named():
    branches = [schema(op={"const": op}, of={"$ref": "#/$defs/rule"}) for op in ("not", "all", "any")]
    wanted = schema(v={"$ref": "#/$defs/rule"}, limit="integer")
    wanted["$defs"] = {"rule": {"anyOf": [*branches, {"type": "integer"}]}}
    value = "many"
    for _ in range(50):
        value = {"op": "all", "of": value}
    missing, deep = repair_arguments(wanted, {"v": value}).errors
    assert missing == "limit is required"
    assert deep.startswith("v.of.of.of") and '"many"' in deep
