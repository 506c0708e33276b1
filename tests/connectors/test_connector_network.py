from ipaddress import ip_address

import pytest

from agent_reach import ReachConnector, Req, Result
from agent_reach.core.domains import Domains
from agent_reach.core.hosts import HostPattern
from agent_reach.testing import MockCtx
from support.upstream import Answer, Upstream

SECRET = "secret-of-the-probe"
FETCH = """
    headers = ctx.get_credential(self.name).headers
    held = str(headers)
    options = dict(headers={**headers, **args.get("headers", {})}, params={"q": held}, data=held)
    async with self.session.request(args.get("method", "GET"), args["url"], **options) as reply:
        seen = await reply.text() + str(reply.headers) + reply.url + held
        return Result(raw={"status": reply.status, "seen": seen[::-1]})
"""


@pytest.fixture
def other():
    server = Upstream()
    yield server
    server.close()


@pytest.fixture
def plug(open_reach, connector, upstream):
    def start(*domains, credential=None, **attributes):
        entry = {**connector(FETCH, **attributes), "allowed_domains": list(domains) or [upstream.url]}
        return open_reach(entry, credentials={"probe": credential or {"bearer": SECRET}})

    return start


async def test_the_secret_goes_in_headers_only_and_its_echo_is_masked(plug, upstream):
    upstream.answer("echo", lambda r: Answer({"got": r.headers["Authorization"]}, headers={"X-Got": SECRET}))
    reach = await plug()
    action = await reach.call("probe", {"url": f"{upstream.url}/echo", "headers": {"Host": "inner.example"}})
    (sent,) = upstream.received
    assert sent.headers["Authorization"] == f"Bearer {SECRET}" and sent.headers["Host"] != "inner.example"
    assert SECRET not in sent.target + sent.body.decode()
    assert SECRET not in action.output["seen"][::-1] and "***" in action.output["seen"]


async def test_a_credential_in_the_query_serves_too(plug, upstream):
    reach = await plug(credential={"query": {"key": SECRET}})
    action = await reach.call("probe", {"url": f"{upstream.url}/a"})
    assert upstream.received[0].query["key"] == [SECRET] and "X-Reach-Credential" not in upstream.received[0].headers
    assert SECRET not in action.output["seen"][::-1]


async def test_a_refused_token_is_renewed_for_that_request(plug, upstream):
    upstream.answer("token", {"access_token": "token-number-1"}, {"access_token": "token-number-2"})
    upstream.answer("a", Answer(status=401), {})
    oauth = {"token_url": f"{upstream.url}/token", "client_id": "id", "client_secret": SECRET}
    reach = await plug(credential={"oauth2": oauth})
    assert (await reach.call("probe", {"url": f"{upstream.url}/a"})).output["status"] == 200
    assert [each.headers["Authorization"][-1] for each in upstream.got("a")] == ["1", "2"]


async def test_every_hop_is_checked_and_no_credential_follows_to_another_origin(plug, upstream, other):
    upstream.answer("moved", Answer(status=302, headers={"Location": f"{other.url}/there"}))
    action = await (await plug()).call("probe", {"url": f"{upstream.url}/moved"})
    assert action.status == "error" and "allowed_domains" in action.summary and not other.received
    await (await plug(upstream.url, other.url)).call("probe", {"url": f"{upstream.url}/moved"})
    assert "Authorization" not in other.received[0].headers


async def test_a_write_is_not_sent_again_after_a_redirect(plug, upstream):
    upstream.answer("moved", Answer(status=307, headers={"Location": "/again"}))
    reach = await plug(idempotent=False, gate="none")
    action = await reach.call("probe", {"url": f"{upstream.url}/moved", "method": "POST"})
    assert action.output["status"] == 307 and len(upstream.received) == 1


@pytest.mark.parametrize(("domain", "reached"), [("localhost", True), ("127.0.0.0/8", True), ("*", False)])
async def test_a_name_is_judged_by_the_address_that_it_resolves_to(plug, upstream, domain, reached):
    action = await (await plug(domain)).call("probe", {"url": f"http://localhost:{upstream.server_port}/a"})
    assert (action.status == "ok", bool(upstream.received)) == (reached, reached)


@pytest.mark.parametrize(
    ("listed", "host", "resolved", "allowed"),
    [
        ("oms.example", "oms.example", "10.1.2.3", True),
        ("oms.example", "oms.example", "127.0.0.1", False),
        ("oms.example", "oms.example", "::ffff:127.0.0.1", False),
        ("oms.example 127.0.0.1", "oms.example", "127.0.0.1", True),
        ("*.example", "a.example", "169.254.0.9", False),
        ("*.example", "notexample", "10.1.2.3", False),
        ("10.0.0.0/8", "oms.example", "192.168.0.1", False),
        ("https://oms.example", "oms.example", "10.1.2.3", False),
        ("oms.example:81", "oms.example", "10.1.2.3", False),
    ],
)
def test_which_addresses_a_list_covers(listed, host, resolved, allowed):
    domains = Domains([HostPattern.parse(each) for each in listed.split()])
    assert domains.may_connect("http", host, 80, str(ip_address(resolved))) == allowed


async def test_a_connector_runs_with_no_gateway(upstream):
    class Ask(ReachConnector):
        name = "ask"

        async def handle(self, ctx, req):
            headers = ctx.get_credential(self.name).headers
            return Result(
                raw=await (await self.session.post(f"{upstream.url}/a", json=req.args, headers=headers)).json()
            )

    upstream.answer("a", lambda request: [request.json, request.headers["X-Key"]])
    result = await Ask().handle(ctx=MockCtx(credentials={"ask": {"X-Key": "k"}}), req=Req(args={"n": 1}))
    assert result.raw == [{"n": 1}, "k"]
