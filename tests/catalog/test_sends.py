"""Which arguments reach a tool's own code, or a channel that names its own."""

import pytest
from pydantic import BaseModel, Field

from agent_reach.app.gateway import Gateway
from agent_reach.catalog.signatures import Signature
from agent_reach.config.loader import load_config
from support.people import write_config


class Refund(BaseModel):
    order: str = Field(alias="orderId")
    amount: int


def whole(refund: Refund): ...


@pytest.mark.parametrize(
    ("function", "model", "names"),
    [
        (lambda order, *, amount=1: 0, None, {"order", "amount"}),
        (lambda order, **more: 0, None, None),
        (whole, None, {"orderId", "amount"}),
        (lambda order: 0, Refund, {"orderId"}),
    ],
)
def test_a_function_takes_what_its_signature_names(function, model, names):
    assert Signature(function, model).parameters() == names


@pytest.mark.parametrize("trusted", [False, True])
def test_each_sender_says_what_it_sends(tmp_path, trusted):
    (tmp_path / "plain").mkdir()
    (tmp_path / "plain/connector.py").write_text("class Plain:\n name = 'plain'\n def execute(self, order): ...")
    tools = [
        {"connector": "plain", "trusted": trusted},
        {"name": "mail", "execution": {"channel": "email", "url": "smtp://127.0.0.1", "from": "a@example.com"}},
        {"name": "push", "execution": {"channel": "push", "url": "json://127.0.0.1/hook"}},
    ]
    index = Gateway(load_config(write_config(tmp_path, tools))).snapshot.registry.index
    sends = [index.find(name).sender.sends for name in ("plain", "mail", "push")]
    assert sends == [{"order"}, {"to", "subject", "body"}, {"title", "body"}]


async def test_a_write_refuses_an_argument_that_its_function_would_never_see(open_reach):
    reach = await open_reach()
    reach.tool(lambda order: order, name="refund", gate="none", input_schema={"type": "object"})
    assert (await reach.call("refund", {"order": "A"})).output == "A"
    refused = await reach.call("refund", {"order": "A", "amount": 5})
    assert refused.status == "param_error" and "amount" in refused.summary
