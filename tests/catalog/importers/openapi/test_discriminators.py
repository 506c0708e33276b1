import json

import pytest

from support.openapi import FORMATS, listed, request_body
from support.upstream import schema

FOLDER = "#/components/schemas"
PAYMENT = {"$ref": f"{FOLDER}/Payment"}
MAPPED = {"propertyName": "kind", "mapping": {"Card": f"{FOLDER}/Card", "Bank": "Bank"}}
CARD = {"kind": "Card", "last4": "1234", "fee": 1}


def components(discriminator):
    card = schema("last4", last4={"type": "string", "maxLength": 4}, fee="integer")
    schemas = {
        "Payment": {**schema("kind", kind="string", note="string"), "discriminator": discriminator},
        "Card": {"allOf": [PAYMENT, card]},
        "Debit": {"allOf": [{"$ref": f"{FOLDER}/Card"}, schema(pin_checked="boolean")]},
        "Bank": {"allOf": [PAYMENT, schema("iban", iban="string", fee={"enum": ["ours", "theirs"]}, backup=PAYMENT)]},
    }
    return {"components": {"schemas": schemas}}


@pytest.mark.parametrize("discriminator", [MAPPED, {"propertyName": "kind"}, "kind"])
@pytest.mark.parametrize(
    ("value", "wrap"),
    [
        (PAYMENT, lambda each: each),
        ({"allOf": [PAYMENT], "description": "What pays."}, lambda each: each),
        (schema(payment=PAYMENT), lambda each: {"payment": each}),
        (schema(all={"type": "array", "items": PAYMENT}), lambda each: {"all": [each]}),
    ],
)
async def test_a_subtype_is_shown_checked_and_sent(upstream, imported, discriminator, value, wrap):
    reach = await imported(request_body(value), **components(discriminator))
    assert all("last4" in json.dumps(listed(reach, form)) for form in FORMATS)
    right = [CARD, {**CARD, "kind": "Debit", "pin_checked": True}, {"kind": "Bank", "iban": "DE1", "backup": CARD}]
    for each in right:
        await reach.call("op", wrap(each))
    assert [each.json for each in upstream.received] == list(map(wrap, right))
    for wrong, named in [
        ({"kind": "Card"}, "last4"),
        ({**CARD, "last4": "12345"}, "last4"),
        ({**CARD, "fee": "ours"}, "fee"),
    ]:
        action = await reach.call("op", wrap(wrong))
        assert action.status == "param_error" and named in action.summary and "iban" not in action.summary


async def test_the_field_of_another_subtype_is_refused(imported):
    reach = await imported(request_body(PAYMENT), **components(MAPPED))
    assert "iban cannot be given" in (await reach.call("op", {**CARD, "iban": "DE1"})).summary


@pytest.mark.parametrize(("discriminator", "status"), [(MAPPED, "param_error"), ("kind", "ok")])
async def test_only_values_that_the_document_states_are_enforced(imported, discriminator, status):
    reach = await imported(request_body(PAYMENT), **components(discriminator))
    assert (await reach.call("op", {**CARD, "kind": "credit"})).status == status


async def test_a_swagger_body_has_the_fields_of_its_subtypes(upstream, imported):
    definitions = {
        "Pet": {**schema(kind="string"), "discriminator": "kind"},
        "Cat": {"allOf": [{"$ref": "#/definitions/Pet"}, schema(lives="integer")], "x-ms-discriminator-value": "cat"},
    }
    operation = {"parameters": [{"name": "b", "in": "body", "required": True, "schema": {"$ref": "#/definitions/Pet"}}]}
    await (await imported(operation, version="2.0", definitions=definitions)).call("op", {"kind": "CAT", "lives": "9"})
    assert upstream.received[0].json == {"kind": "cat", "lives": 9}


@pytest.mark.parametrize("discriminator", [MAPPED, {"propertyName": "kind"}])
async def test_a_discriminator_chooses_the_branch_of_a_union(upstream, imported, discriminator):
    union = {"oneOf": [{"$ref": f"{FOLDER}/Card"}, {"$ref": f"{FOLDER}/Bank"}], "discriminator": discriminator}
    reach = await imported(request_body(union), **components(None))
    action = await reach.call("op", {"body": {"kind": "Card", "iban": "DE1"}})
    assert action.summary.startswith("body.last4 is required. Nothing")
    await reach.call("op", {"body": CARD})
    assert [each.json for each in upstream.received] == [CARD]


async def test_a_wrapped_parent_that_lists_its_subtypes_has_their_fields(upstream, imported):
    parts = components(MAPPED)
    parts["components"]["schemas"]["Payment"]["oneOf"] = [{"$ref": f"{FOLDER}/Card"}, {"$ref": f"{FOLDER}/Bank"}]
    await (await imported(request_body({"allOf": [PAYMENT]}), **parts)).call("op", CARD)
    assert upstream.received[0].json == CARD


async def test_a_parent_that_is_written_in_place_has_its_subtypes_fields(upstream, imported):
    parent = {**schema(kind="string"), "discriminator": MAPPED}
    schemas = {"Card": schema(last4="string"), "Bank": schema("iban", iban="string", backup=parent)}
    reach = await imported(request_body(schema(payment=parent)), components={"schemas": schemas})
    assert "last4" in listed(reach)["properties"]["payment"]["properties"]
    assert "last4 is required" in (await reach.call("op", {"payment": {"kind": "Card"}})).summary
    await reach.call("op", {"payment": {"kind": "Bank", "iban": 1, "backup": CARD}})
    assert [each.json for each in upstream.received] == [{"payment": {"kind": "Bank", "iban": "1", "backup": CARD}}]
