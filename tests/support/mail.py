"""A real mail server on loopback, and a certificate for any local server."""

import email
import email.policy
import ssl
from contextlib import contextmanager

import trustme
from aiosmtpd.controller import Controller

from support.waiting import unused_port


def certify(folder):
    """Writes ca.pem and server.pem, which holds its key too. Gives a server's context."""
    authority = trustme.CA()
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    certificate = authority.issue_cert("127.0.0.1")
    authority.cert_pem.write_to_path(folder / "ca.pem")
    certificate.private_key_and_cert_chain_pem.write_to_path(folder / "server.pem")
    certificate.configure_cert(context)
    return context


class Inbox:
    """Refuses any recipient named nobody, and answers a message with `verdict`."""

    def __init__(self):
        self.envelopes = []
        self.peers = set()
        self.verdict = "250 OK"

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address.startswith("nobody"):
            return "550 no such user"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        self.envelopes.append(envelope)
        self.peers.add(session.peer)
        return self.verdict

    def last(self):
        return email.message_from_bytes(self.envelopes[-1].content, policy=email.policy.default)


@contextmanager
def mail_server(port=None, **options):
    inbox = Inbox()
    server = Controller(inbox, hostname="127.0.0.1", port=port or unused_port(), ready_timeout=30, **options)
    server.start()
    inbox.port = server.port
    try:
        yield inbox
    finally:
        server.stop()
