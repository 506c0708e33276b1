"""Addresses, and the bytes of an email. Nothing in an argument can become a header or a recipient of its own."""

import re
from dataclasses import dataclass
from email.charset import BASE64, Charset
from email.header import Header
from email.mime.text import MIMEText
from email.policy import compat32
from email.utils import formataddr, formatdate

_ATOM = r"[A-Za-z0-9#$&'*+/=?^_`{|}~-]+"  # no % and no !, by which a relay would route to another domain
_ADDRESS = rf"{_ATOM}(?:\.{_ATOM})*@[\w-]+(?:\.[\w-]+)*"
_MAILBOX = re.compile(
    rf' *+(?:(?:"([^"]{{0,100}})" *+|([^"<>@,;]{{0,100}}))<({_ADDRESS})>|({_ADDRESS})) *+(?:[,;，；、] *+|\Z)'
)
#: Control characters, and whatever else a library may take for the end of a line.
BREAKS = re.compile(r"[\x00-\x08\x0a-\x1f\x7f\x85\u2028\u2029]")
_WIRE = compat32.clone(linesep="\r\n")
_BODY = Charset("utf-8")
_BODY.body_encoding = BASE64  # importing Apprise changes the default for the whole process


@dataclass(frozen=True, slots=True)
class Mailbox:
    """An email address with its display name."""

    name: str
    #: In ASCII, with its domain in lower case.
    address: str

    @property
    def domain(self) -> str:
        return self.address.partition("@")[2]

    def __str__(self) -> str:
        return formataddr((self.name, self.address))


def mailboxes(text: str) -> list[Mailbox]:
    """Raises ValueError unless all of the text is addresses. The standard library's parser guesses instead."""
    found = list[Mailbox]()
    at = 0
    if BREAKS.search(text):
        raise ValueError("not one line")
    while at < len(text) or not found:
        if not (match := _MAILBOX.match(text, at)):
            raise ValueError("not an address")
        name = (match[1] or match[2] or "").strip()
        local, _, domain = (match[3] or match[4]).partition("@")
        address = f"{local}@{domain.encode('idna').decode().lower()}"
        if len(address) > 254 or "=?" in name + local or not re.fullmatch(_ADDRESS, address):
            raise ValueError("not an address")  # a reader would decode what follows =?
        found.append(Mailbox(name, address))
        at = match.end()
    return found


def compose(sender: Mailbox, to: list[Mailbox], subject: str, body: str, message_id: str) -> bytes:
    # EmailMessage would decode an encoded word in the subject, line breaks and all.
    message = MIMEText(body, "plain", _BODY)  # type: ignore[arg-type]
    plain = subject.isascii() and "=?" not in subject
    message["From"] = str(sender)
    message["To"] = ", ".join(map(str, to))
    message["Subject"] = Header(subject, "us-ascii" if plain else "utf-8", header_name="Subject")  # type: ignore[assignment]
    message["Date"] = formatdate(localtime=True)
    message["Message-ID"] = message_id
    return message.as_bytes(policy=_WIRE)
