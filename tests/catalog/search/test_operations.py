"""Search, by words alone, among the operations of an API."""

import json

import pytest

OPERATIONS = [
    ("GET /tickets", "ticketListTickets", "List tickets"),
    ("POST /tickets", "ticketCreateTicket", "Create a ticket. It may be closed from the start."),
    ("GET /tickets/{id}", "ticketGetTicket", "Get a ticket"),
    ("PATCH /tickets/{id}", "ticketEditTicket", "Edit a ticket"),
    ("DELETE /tickets/{id}", "ticketDelete", "Delete a ticket"),
    ("GET /tickets/{id}/comments", "ticketListComments", "List a ticket's comments"),
    ("POST /tickets/{id}/comments", "ticketCreateComment", "Add a comment to a ticket"),
    ("POST /tickets/{id}/attachments", "ticketCreateTicketAttachment", "Create a ticket attachment"),
    ("GET /customers", "get_customers", None),
    ("POST /customers", "post_customers", None),
    ("GET /customers/{id}", "get_customers_id", None),
    ("DELETE /customers/{id}", "delete_customers_id", None),
    ("GET /warehouses", "op1", "Everything that we have"),
    ("GET /figures", "op2", "The month in figures", {"tags": ["Payroll"]}),
    ("POST /old/refund", "refundA", "Refund a payment", {"deprecated": True}),
    ("POST /new/refund", "refundB", "Refund a payment"),
]


@pytest.fixture
async def reach(open_reach, tmp_path):
    paths = {}
    for route, name, summary, *more in OPERATIONS:
        method, path = route.split()
        slots = [{"name": "id", "in": "path", "required": True, "schema": {"type": "string"}}] if "{" in path else []
        operation = {"operationId": name, "summary": summary, "parameters": slots, "responses": {}, **dict(*more)}
        paths.setdefault(path, {})[method.lower()] = operation
    (tmp_path / "api.json").write_text(json.dumps({"openapi": "3.0.3", "info": {}, "paths": paths}))
    return await open_reach({"openapi": "api.json", "base_url": "http://localhost:9"})


@pytest.mark.parametrize(
    ("query", "name"),
    [
        ("create a ticket", "ticketCreateTicket"),
        ("raise a ticket about the printer", "ticketCreateTicket"),
        ("close ticket 12", "ticketEditTicket"),
        ("get rid of ticket 12", "ticketDelete"),
        ("which tickets are open", "ticketListTickets"),
        ("show ticket 12", "ticketGetTicket"),
        ("comment on ticket 12", "ticketCreateComment"),
        ('create a ticket "customer comments are not listed"', "ticketCreateTicket"),
        ("raise a ticket: customer comments lose their attachments", "ticketCreateTicket"),
        ('"refund a payment"', "refundB"),
        ("在 12 号工单下留个言", "ticketCreateComment"),
        ("add a client called Acme", "post_customers"),
        ("warehouses", "op1"),
        ("show the payroll", "op2"),
        ("refund the payment", "refundB"),
        ("新建一个工单", "ticketCreateTicket"),
        ("把 12 号工单关掉", "ticketEditTicket"),
        ("这个工单有哪些评论", "ticketListComments"),
        ("我们有哪些客户", "get_customers"),
        ("删掉这个客户", "delete_customers_id"),
    ],
)
async def test_an_everyday_request_finds_its_operation(reach, query, name):
    found = await reach.search(query)
    assert found.match and found.tools[0].name == name


async def test_each_clause_has_its_own_verb(reach):
    found = await reach.search("add a customer named Acme and then delete the ticket", limit=2)
    assert {hit.name for hit in found.tools} == {"post_customers", "ticketDelete"}


async def test_nothing_new_is_made_of_a_thing_that_the_request_points_at(reach):
    found = await reach.search("put a remark on this ticket", limit=2)
    assert found.tools[0].name == "ticketCreateComment" and found.tools[1].name != "ticketCreateTicket"


async def test_why_names_the_wording_that_was_found(reach):
    assert "客户→customer" in (await reach.search("删掉这个客户")).tools[0].why


@pytest.mark.parametrize("query", ["localhost", "make me a sandwich", "删掉那首诗"])
async def test_neither_the_origin_nor_another_word_for_a_plain_verb_is_a_match(reach, query):
    assert not (await reach.search(query)).match


async def test_a_key_in_a_path_cannot_be_searched_for(open_reach):
    execution = {"channel": "http", "method": "POST", "endpoint": "http://127.0.0.1:9/hooks/zebra7Quokka?k=walrus"}
    reach = await open_reach({"name": "notify", "execution": execution})
    assert (await reach.search("hooks")).match
    assert (await reach.search("zebra7 quokka walrus")).tools == []
