"""Chromium repeats a request when a reused connection closes with no answer. A write must still go out once."""

import socket
import ssl
import subprocess
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import playwright
import pytest
import trustme

from support.pages import browser_tool, page, wrapper
from support.waiting import until

FORM = '<form method="post" action="/done"><button>Pay</button></form>'
NODE = Path(playwright.__file__).parent / "driver" / "node"
#: It offers HTTP/2, and talks on the connection before dropping it.
HTTP2_SITE = """
const [pem, form] = process.argv.slice(1), both = require("fs").readFileSync(pem);
const server = require("http2").createSecureServer({key: both, cert: both, allowHTTP1: true}, (request, response) => {
    if (request.method === "GET") {
        response.setHeader("Content-Type", "text/html");
        return response.end(form);
    }
    console.log("POST");
    const session = request.stream?.session;
    if (session) session.ping(() => session.close(session.destroy()));
    else request.socket.end();
});
server.listen(0, "127.0.0.1", () => console.log(server.address().port));
"""


@pytest.fixture
def certificate():
    return trustme.CA().issue_cert("127.0.0.1")


@pytest.fixture
def tls(certificate):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    certificate.configure_cert(context)
    return context


@pytest.fixture
def pay(open_reach, tmp_path):
    async def call(url, **keys):
        trusting = wrapper(tmp_path, "--ignore-certificate-errors")
        reach = await open_reach(browser_tool(url, "pay", {"click": "button"}, executable=trusting, **keys))
        return await reach.call("pay")

    return call


@contextmanager
def serving(tls, html, on_post):
    class Site(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_GET(self):
            body = page(html).body
            self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nContent-Length: %d\r\n\r\n" % len(body))
            self.wfile.write(body)

        def do_POST(self):
            site.posts += 1
            self.close_connection = True
            on_post(self.connection)

    with ThreadingHTTPServer(("127.0.0.1", 0), Site) as site:
        if tls:
            site.socket = tls.wrap_socket(site.socket, server_side=True, do_handshake_on_connect=False)
        site.url = f"http{'s' if tls else ''}://127.0.0.1:{site.server_port}"
        site.posts = 0
        site.handle_error = lambda *_: None
        threading.Thread(target=site.serve_forever, daemon=True).start()
        try:
            yield site
        finally:
            site.shutdown()


async def test_a_site_that_offers_http_2_gets_a_write_once(pay, certificate, tmp_path):
    pem = tmp_path / "site.pem"
    log = tmp_path / "site.log"
    certificate.private_key_and_cert_chain_pem.write_to_path(pem)
    with log.open("w") as out, subprocess.Popen([NODE, "-e", HTTP2_SITE, pem, FORM], stdout=out) as site:
        try:
            action = await pay(f"https://127.0.0.1:{until(log.read_text).strip()}")
        finally:
            site.kill()
    assert (action.status, log.read_text().count("POST")) == ("unknown", 1), action.summary


ENDINGS = {
    "abruptly": lambda connection: None,
    "with a notice": lambda connection: connection.unwrap(),
    "after 100 Continue": lambda connection: connection.sendall(b"HTTP/1.1 100 Continue\r\n\r\n"),
    "within the headers": lambda connection: connection.sendall(b"HTTP/1.1 200 OK\r\nContent-Type: te"),
}


@pytest.mark.parametrize("version", [ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3], ids=["1.2", "1.3"])
@pytest.mark.parametrize("ending", ENDINGS)
async def test_a_write_is_not_repeated_when_tls_closes_under_it(pay, tls, version, ending):
    tls.maximum_version = version
    with serving(tls, FORM, ENDINGS[ending]) as site:
        action = await pay(site.url)
    assert (action.status, site.posts) == ("unknown", 1), action.summary


@pytest.mark.parametrize("html", [FORM, "<button onclick=\"fetch('/done', {method: 'POST'})\">Pay</button>"])
async def test_an_answer_that_ends_with_its_connection_is_still_an_answer(pay, tls, html):
    def answer(connection):
        connection.sendall(b"HTTP/1.0 200 OK\r\nContent-Type: text/plain\r\n\r\n")
        connection.sendall(b"ok")
        connection.unwrap()

    with serving(tls, html, answer) as site:
        action = await pay(site.url)
    assert (action.status, site.posts) == ("ok", 1), action.summary


def busy_after_paying(ms):
    """Chromium reports a script's request only once that script has ended."""
    send = "fetch('/done', {method: 'POST', mode: 'no-cors', credentials: 'include'})"
    spin = f"for (const end = Date.now() + {ms}; end > Date.now();)"
    return f'<form><button type="button" onclick="{send}; {spin};">Pay</button></form>'


PAYMENTS = {"form": FORM, "reported late": busy_after_paying(500), "reported very late": busy_after_paying(3000)}


@pytest.mark.parametrize("payment", PAYMENTS)
@pytest.mark.parametrize("politely", [True, False])
async def test_late_session_tickets_do_not_pass_for_an_answer(pay, tls, upstream, politely, payment):
    """Some servers keep their tickets until they next write. An abandoned fetch leaves the connection to reuse."""
    posts = []
    accepted = threading.Event()
    abandoned = threading.Event()
    connected = threading.Event()

    def take(connection):
        accepted.set()
        abandoned.wait(30)
        incoming = ssl.MemoryBIO()
        outgoing = ssl.MemoryBIO()
        secure = tls.wrap_bio(incoming, outgoing, server_side=True)
        with connection, suppress(OSError):
            while data := connection.recv(1 << 16):
                incoming.write(data)
                with suppress(ssl.SSLWantReadError):
                    secure.do_handshake()
                    connected.set()
                    posts.append(secure.read(1 << 16))
                    break
                if secure.version() is None:
                    connection.sendall(outgoing.read())
            if politely:
                with suppress(ssl.SSLWantReadError):
                    secure.unwrap()
            connection.sendall(outgoing.read())

    def accept():
        with suppress(OSError):
            while True:
                threading.Thread(target=take, args=(listener.accept()[0],), daemon=True).start()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=accept, daemon=True).start()
        url = f"https://127.0.0.1:{listener.getsockname()[1]}"
        form = PAYMENTS[payment].replace("/done", url)
        script = f"""(async () => {{
            const stop = new AbortController();
            fetch("{url}", {{signal: stop.signal, mode: "no-cors", credentials: "include"}}).catch(() => {{}});
            await fetch("/accepted");
            stop.abort();
            await fetch("/abandoned");
            document.forms[0].hidden = false;
        }})()"""
        upstream.answer("pay", page(f"{form.replace('<form', '<form hidden')}<script>{script}</script>"))
        upstream.answer("accepted", lambda _: accepted.wait(30))
        upstream.answer("abandoned", lambda _: abandoned.set() or connected.wait(30))
        action = await pay(upstream.url, allowed_domains=[upstream.url, url], timeout=15)
    methods = [each[:4] for each in posts]  # on a busy machine, the GET may leave before it is aborted
    assert (action.status, methods.count(b"POST")) == ("unknown", 1), action.summary
