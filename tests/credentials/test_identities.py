"""Per-user credentials, private authorities and client certificates."""

import ssl

import pytest
from aiohttp import web

from agent_reach.core.errors import ConfigError
from support.certificates import issue

USES = {"credential": "shop"}


async def test_a_user_has_their_own_and_others_share(upstream, open_reach):
    users = {"mei": {"headers": {"X-Key": "key-of-mei"}}, "zed": {"bearer": "token-of-zed"}}
    tool = upstream.tool("me", ["key-of-mei"], execution=USES)
    shop = {"bearer": "shared-token", "users": users}
    reach = await open_reach(tool, credentials={"shop": shop}, external_users={"roles": ["clerk"]})
    for user in ("mei", "tao", "zed", None):  # zed is not a listed user, so is an external one
        assert (await reach.call("me", user=user, agent="bot")).output == ["***"]
    seen = [(got.headers["Authorization"], got.headers["X-Key"]) for got in upstream.received]
    assert seen == [(None, "key-of-mei"), *[("Bearer shared-token", None)] * 3]


async def test_with_nothing_shared_others_send_nothing(upstream, open_reach):
    shop = {"users": {"mei": {"bearer": "token-of-mei"}}}
    reach = await open_reach(upstream.tool("me", execution=USES), credentials={"shop": shop})
    action = await reach.call("me", user="tao")
    assert (action.status, upstream.received) == ("error", [])
    assert "no credential shop of their own" in action.summary


@pytest.fixture
def certificates(tmp_path):
    authority = issue(tmp_path, "ca")
    for name in ("server", "gateway", "mei"):
        issue(tmp_path, name, authority)
    return tmp_path


@pytest.fixture
async def who(certificates):
    """A tool whose server answers with the name in the client's certificate."""

    async def answer(request):
        certificate = request.transport.get_extra_info("peercert")
        return web.json_response({"name": certificate and certificate["subject"][0][0][1]})

    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=certificates / "ca.pem")
    context.load_cert_chain(certificates / "server.pem", certificates / "server.key")
    context.verify_mode = ssl.CERT_OPTIONAL
    runner = web.ServerRunner(web.Server(answer))
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0, ssl_context=context).start()
    execution = {"channel": "http", "endpoint": f"https://127.0.0.1:{runner.addresses[0][1]}/"}
    yield lambda name, credential: {"name": name, "description": name, "execution": execution | credential}
    await runner.cleanup()


async def test_identities_never_share_a_connection(who, certificates, open_reach):
    own = {"mei": {"tls": {"cert": "mei.pem", "key": "mei.key", "password": "key-phrase"}}}
    shop = {"tls": {"ca": "ca.pem", "cert": "gateway.pem", "key": "gateway.key"}, "users": own}
    tools = who("me", USES), who("nameless", {"credential": "trust"}), who("bare", {})
    reach = await open_reach(*tools, credentials={"shop": shop, "trust": {"tls": {"ca": "ca.pem"}}})
    (certificates / "gateway.key").unlink()  # it was read at start-up
    names = [(await reach.call("me", user=user)).output["name"] for user in ("mei", "tao", "mei", "tao")]
    assert names == ["mei", "gateway"] * 2
    assert (await reach.call("nameless")).output == {"name": None}
    assert "TLS handshake" in (await reach.call("bare")).summary


@pytest.mark.parametrize(
    ("tls", "said"),
    [
        ({"ca": "absent.pem"}, "tls.ca: .*absent.pem cannot be read"),
        ({"ca": "ca.key"}, "tls.ca: ca.key holds no certificate"),
        ({"cert": "gateway.pem", "key": "server.key"}, "tls.key: is not the key of gateway.pem"),
        ({"cert": "mei.pem", "key": "mei.key"}, "password if the key is encrypted"),
        ({"cert": "gateway.pem", "key": "-----BEGIN PRIVATE"}, "not its content"),
        ({"key": "gateway.key"}, "cert: is required"),
    ],
)
async def test_a_bad_file_stops_start_up(certificates, open_reach, tls, said):
    with pytest.raises(ConfigError, match=f"credentials.shop.*{said}"):
        await open_reach(credentials={"shop": {"tls": tls}})
