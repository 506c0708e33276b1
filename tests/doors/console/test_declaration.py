import pytest

from agent_reach.doors.console.declaration import form_of, with_changes
from agent_reach.doors.console.problems import BadField
from agent_reach.doors.console.rendering import ConsoleTranslator

WORDS = ConsoleTranslator("en")
TEXT = {"type": "string"}
NULLABLE = {"type": ["string", "null"]}


def edited(argument, typed):
    declared = {"input_schema": {"properties": {"n": argument}}}
    return with_changes(declared, form_of(declared) | typed, WORDS)["input_schema"]["properties"]["n"]


def list_of(items, *values):
    return {"type": "array", "items": {**items, "enum": list(values)}}


@pytest.mark.parametrize(
    ("argument", "typed", "saved"),
    [
        ({**NULLABLE, "enum": ["a", None]}, {"choices.0": "a, null, 1, a"}, {**NULLABLE, "enum": ["a", None, "1"]}),
        ({**TEXT, "enum": ["1"]}, {"type.0": "integer"}, {"type": "integer", "enum": [1]}),
        ({**TEXT, "enum": ["a"]}, {"type.0": "array"}, list_of(TEXT, "a")),
        (list_of(TEXT, "a"), {"type.0": "text"}, {**TEXT, "enum": ["a"]}),
        (list_of({"type": "integer"}, 1), {"choices.0": "1, 2"}, list_of({"type": "integer"}, 1, 2)),
    ],
)
def test_allowed_values_take_the_kind_of_the_argument_or_of_its_items(argument, typed, saved):
    assert edited(argument, typed) == saved


def test_a_new_row_without_a_name_is_not_dropped_in_silence():
    with pytest.raises(BadField) as refused:
        edited(TEXT, {"name.1": "", "about.1": "The order's number"})
    assert refused.value.problem.field == "name.1"
