import pytest

from agent_reach import ConfigError
from agent_reach.catalog.keyword_check import check_keywords


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("maximun", "maximum"),
        ("mininum", "minimum"),
        ("minlength", "minLength"),
        ("max_length", "maxLength"),
        ("maxLenght", "maxLength"),
        ("requried", "required"),
        ("require", "required"),
        ("Type", "type"),
        ("tpye", "type"),
        ("enums", "enum"),
        ("item", "items"),
        ("property", "properties"),
        ("additionalProperty", "additionalProperties"),
        ("ref", "$ref"),
        ("oneof", "oneOf"),
        ("writeonly", "writeOnly"),
        ("x_aliases", "x-aliases"),
    ],
)
def test_a_near_miss_is_refused_with_its_place_and_the_right_keyword(written, meant):
    with pytest.raises(ConfigError) as raised:
        check_keywords({"properties": {"amount": {written: 1}}})
    assert str(raised.value) == f'properties.amount: unknown keyword "{written}"; did you mean "{meant}"?'


@pytest.mark.parametrize(
    ("schema", "place"),
    [
        ({"items": {"anyOf": [True, {"maximun": 1}]}}, "items.anyOf.1"),
        ({"$defs": {"a": {"additionalProperties": {"maximun": 1}}}}, r"\$defs.a.additionalProperties"),
        ({"then": {"properties": {"default": {"maximun": 1}}}}, "then.properties.default"),
        ({"dependencies": {"a": ["b"], "b": {"maximun": 1}}}, "dependencies.b"),
    ],
)
def test_keywords_are_found_at_any_depth(schema, place):
    with pytest.raises(ConfigError, match=f"^{place}: "):
        check_keywords(schema)


@pytest.mark.parametrize("key", ["unit", "note", "comment", "when", "labels", "region", "min", "discriminator", 7])
def test_any_other_unknown_keyword_warns(key):
    (warning,) = check_keywords({"items": {key: 1}})
    assert warning.startswith(f'items: unknown keyword "{key}"')


def test_names_and_data_are_not_keywords():
    data = {"minimun": 1}
    inner = {"default": data, "const": data, "enum": [data], "examples": [data], "example": data, "x-own": data}
    schema = {"properties": {"maximun": {**inner, "nullable": True}}, "dependentRequired": {"tpye": ["maximun"]}}
    assert check_keywords(schema) == []


def test_a_schema_that_holds_itself_ends():
    schema = {"unit": "kg"}
    schema["items"] = schema
    assert len(check_keywords(schema)) == 1
