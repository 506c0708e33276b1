from contextlib import contextmanager

from support.faults import MARKER, Networked
from support.mail import mail_server
from support.upstream import schema


@contextmanager
def mail(_):
    with mail_server() as inbox:
        yield Networked(
            inbox.port,
            lambda port: {"channel": "email", "url": f"smtp://127.0.0.1:{port}", "from": "shop@example.com"},
            keys={"input_schema": schema(to="string", subject="string")},
            args={"to": "li@example.com", "subject": MARKER},
        )


CASES = {"email": mail}
