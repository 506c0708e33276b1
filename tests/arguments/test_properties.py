import random
from datetime import datetime
from zoneinfo import ZoneInfo

from hypothesis import given, settings
from hypothesis import strategies as st
from jsonschema_rs import is_valid

from agent_reach import repair_arguments
from support.upstream import schema

NOW = datetime(2026, 1, 31, 12, tzinfo=ZoneInfo("Europe/London"))
SEEDED = settings(derandomize=True, max_examples=200, deadline=None, database=None)
WORDS = ["1", "1,000", "a,b", "yes", "null", "明天", "A", "[1]", "{'a': '2'}", "2026-01-05", "一百", " a@B.org", ""]
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.sampled_from([2.0, 2.5, *WORDS]) | st.text(max_size=4),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.just("a"), inner),
    max_leaves=3,
)
LEAVES = [
    *({"type": name} for name in ["integer", "number", "string", "boolean", "null"]),
    *({"type": "string", "format": name} for name in ["date", "date-time", "email"]),
    {"enum": ["a", "b", 1]},
]
SCHEMAS = st.recursive(
    st.sampled_from(LEAVES),
    lambda inner: (
        inner.map(lambda each: {"type": "array", "items": each})
        | inner.map(lambda each: schema(a=each))
        | st.lists(inner, min_size=2, max_size=2).map(lambda each: {"anyOf": each})
    ),
    max_leaves=3,
)


@SEEDED
@given(SCHEMAS, VALUES)
def test_a_valid_value_stays_and_a_second_repair_changes_nothing(wanted, value):
    once = repair_arguments(schema(v=wanted), {"v": value}, now=NOW)
    if is_valid(wanted, value, validate_formats=True):
        assert once.args == {"v": value}
    if not once.errors:
        twice = repair_arguments(schema(v=wanted), once.args, now=NOW)
        assert (twice.args, twice.repairs, twice.errors) == (once.args, [], [])


def jumbles(pieces):
    chance = random.Random(1)
    options = pieces.split("|")
    return (chance.choice(["", " "]).join(chance.choices(options, k=chance.randint(1, 6))) for _ in range(2000))


def test_a_jumble_of_date_words_is_refused_or_becomes_a_valid_date():
    english = "0|5|31|9999|99999999999|-|/|:|th|pm|at|in|ago|days|hours|next|fri|feb|end|of|last|twenty|second|z|year"
    chinese = "0|5|31|0000|二|十|零|两|千|年|月|日|周|下|点|半|后|前|天|底|第|个|小时|晚上|明|٣|²"
    for text in [*jumbles(english), *jumbles(chinese)]:
        for name in ("date", "date-time"):
            wanted = schema(v={"type": "string", "format": name})
            fixed = repair_arguments(wanted, {"v": text}, now=NOW)
            assert fixed.args == {"v": text} if fixed.errors else is_valid(wanted, fixed.args, validate_formats=True)


def test_a_jumble_of_json_is_refused_or_becomes_an_object():
    long = [each * 50_000 for each in ["[", "'", '"\\', ", ", "9", "`", "a "]]
    for text in [*jumbles("""{|}|[|]|'|"|\\|:|,|a|1|1e999|NaN|None|```|{"a":|\\ud800"""), *long]:
        fixed = repair_arguments({"type": "object"}, text)
        assert fixed.errors or isinstance(fixed.args, dict)
