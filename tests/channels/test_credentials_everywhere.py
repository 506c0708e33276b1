"""Fetched tokens and signatures, on the channels besides `http` that take a credential."""

import hmac
from contextlib import closing

import pytest
from websockets.asyncio.server import serve

from support import grpc_shop, soap
from support.mail import certify
from support.upstream import Answer, schema

SECRET = "the-signing-secret"
OLD = "first-fetched-token"
NEW = "second-fetched-token"
SIGNING = {
    "secret": SECRET,
    "message": "{{ method }} {{ path }} {{ body }}",
    "send": {"headers": {"X-Signature": "{{ signature }}"}},
}
EXPIRES = {"success": {"code": "code", "ok": ["0"], "expired": ["42001"]}}


def signature(path, body):
    return hmac.new(SECRET.encode(), f"POST {path} ".encode() + body, "sha256").hexdigest()


@pytest.fixture
def oauth(upstream):
    upstream.answer("token", *({"access_token": each, "expires_in": 3600} for each in (OLD, NEW)))
    return {"oauth2": {"token_url": f"{upstream.url}/token", "client_id": "shop", "client_secret": SECRET}}


@pytest.fixture
def write(open_reach):
    async def call(execution, credential, text="货"):
        execution = {**execution, "credential": "k"}
        tool = {"name": "order", "gate": "none", "input_schema": schema(text="string"), "execution": execution}
        return await (await open_reach(tool, credentials={"k": credential})).call("order", {"text": text})

    return call


@pytest.fixture(params=["soap", "rpc"])
def service(request, upstream, tmp_path):
    """An `execution`, and what makes an answer with a business code."""
    endpoint = f"{upstream.url}/service"
    if request.param == "rpc":
        execution = {"channel": "rpc", "protocol": "jsonrpc", "endpoint": endpoint, "method": "order"}
        return execution, lambda code: lambda got: {"jsonrpc": "2.0", "id": got.json["id"], "result": {"code": code}}
    reply = soap.wrapper("OrderResponse", soap.element("code"), soap.element("note", more='minOccurs="0"'))
    (tmp_path / "shop.wsdl").write_text(soap.wsdl(soap.wrapper("Order", soap.element("text")) + reply), "utf-8")
    execution = {"channel": "soap", "wsdl": "shop.wsdl", "operation": "Order", "endpoint": endpoint}
    return execution, lambda code: soap.answer(f"<code>{code}</code>")


async def test_the_body_is_signed_as_it_is_sent(write, service, upstream):
    execution, coded = service
    upstream.answer("service", coded("0"))
    assert (await write(execution, {"hmac": SIGNING})).status == "ok"
    [got] = upstream.received
    assert got.headers["X-Signature"] == signature("/service", got.body)


@pytest.mark.parametrize("refusal", [401, "42001"])
@pytest.mark.parametrize("status", ["ok", "error"])
async def test_a_token_that_ran_out_is_renewed_once(write, service, upstream, oauth, refusal, status):
    execution, coded = service
    refused = Answer({}, 401) if refusal == 401 else coded(refusal)
    upstream.answer("service", refused, coded("0") if status == "ok" else refused)
    assert (await write({**execution, **EXPIRES}, oauth)).status == status
    assert [got.headers["Authorization"] for got in upstream.got("service")] == [f"Bearer {OLD}", f"Bearer {NEW}"]


async def test_grpc_signs_its_message_and_renews_its_token(write, oauth):
    with closing(grpc_shop.Shop()) as shop:
        execution = grpc_shop.execution(shop.port)
        assert (await write(execution, {"hmac": SIGNING})).status == "ok"
        assert (await write(execution, oauth, "UNAUTHENTICATED")).status == "error"
    signed, *refused = shop.received
    assert signed["x-signature"] == signature("/shop.Orders/Place", grpc_shop.Order(text="货").SerializeToString())
    assert [each["authorization"] for each in refused] == [f"Bearer {OLD}", f"Bearer {NEW}"]


async def test_a_websocket_checks_its_certificate_and_renews_its_token(write, oauth, tmp_path):
    heard = []

    def admit(socket, request):
        return None if request.headers["Authorization"] == f"Bearer {NEW}" else socket.respond(401, "")

    async def answer(socket):
        heard.append(await socket.recv())
        await socket.send("done")

    async with serve(answer, "127.0.0.1", 0, ssl=certify(tmp_path), process_request=admit) as server:
        endpoint = f"wss://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        execution = {"channel": "websocket", "endpoint": endpoint, "send": "{{ args.text }}"}
        doubting = await write(execution, {"bearer": NEW})
        trusting = await write(execution, {**oauth, "tls": {"ca": "ca.pem"}, "hosts": ["127.0.0.1"]})
    assert (doubting.status, doubting.error["code"]) == ("error", "tls")
    assert (trusting.output, heard) == (["done"], ["货"])
