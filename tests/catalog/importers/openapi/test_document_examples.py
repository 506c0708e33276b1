import json

import pytest

from support.openapi import FORMATS, listed, parameter, request_body
from support.upstream import schema

TEXT = {"type": "string"}
SHOWN = "2026Q1"
PARTS = {"example": {"value": SHOWN}, "period": {**TEXT, "example": SHOWN}, "key": {**TEXT, "example": "s3cret"}}


@pytest.mark.parametrize(
    "operation",
    [
        {"parameters": [parameter("v", example=SHOWN)]},
        {"parameters": [parameter("v", examples={"one": {"$ref": "#/c/example"}})]},
        {"parameters": [parameter("v", value={**TEXT, "examples": [SHOWN]})]},
        {"parameters": [{"name": "v", "in": "query", **TEXT, "x-example": SHOWN}]},
        {"parameters": [{"name": "v", "in": "query", "content": {"text/plain": {"schema": TEXT, "example": SHOWN}}}]},
        request_body(schema(row=schema(v={"$ref": "#/c/period"}))),
        request_body(schema(v={"$ref": "#/c/period", "nullable": True})),
        request_body({**schema(v="string"), "example": {"v": SHOWN}}),
        request_body(schema(v="string"), examples={"one": {"value": {"v": SHOWN}}}),
        request_body({"type": "array", "items": TEXT}, example=[SHOWN]),
        request_body(TEXT, "text/csv", example=SHOWN),
    ],
)
async def test_an_example_reaches_every_format(imported, operation):
    reach = await imported(operation, c=PARTS)
    assert [json.dumps(listed(reach, form)).count(SHOWN) for form in FORMATS] == [1] * len(FORMATS)


async def test_examples_are_few_and_whole(imported):
    examples = ["x" * 5000, "string", "a", "a", "b", "c", "d"]
    reach = await imported({"parameters": [parameter("v", value={**TEXT, "examples": examples})]})
    assert listed(reach)["properties"]["v"]["examples"] == ["a", "b", "c"]


@pytest.mark.parametrize(
    "operation",
    [
        {"parameters": [parameter("X-Api-Key", "header", example="s3cret")]},
        {"parameters": [parameter("v", value={**TEXT, "format": "password"}, example="s3cret")]},
        request_body(schema(login=schema(password={"$ref": "#/c/key"}))),
        request_body(schema(v={"$ref": "#/c/key", "writeOnly": True, "nullable": True})),
        request_body(schema(api_keys={"type": "array", "items": {"$ref": "#/c/key"}})),
        request_body(schema(login=schema(word={**TEXT, "writeOnly": True})), example={"login": {"word": "s3cret"}}),
        request_body({"type": "array"}, example=[{"user": "li", "password": "s3cret"}]),
        request_body({"type": "array"}, example=[{"name": "DB_PASSWORD", "value": "s3cret"}]),
        request_body(TEXT, "text/xml", example="<login><password>s3cret</password></login>"),
    ],
)
async def test_the_example_of_a_secret_is_never_shown(imported, operation):
    assert "s3cret" not in json.dumps(listed(await imported(operation, c=PARTS)))
