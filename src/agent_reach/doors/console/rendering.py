"""Templates, and how a value looks in one. Every value is escaped, and its invisible characters are spelled out."""

import re
from datetime import datetime, tzinfo
from hashlib import sha256
from importlib.resources import files
from typing import Any
from urllib.parse import urlencode

import msgspec
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from agent_reach.core.invisible import INVISIBLE
from agent_reach.core.jsontext import encode
from agent_reach.core.messages import SENTENCES, Translator
from agent_reach.credentials.oauth.model import connect_path

_TYPES = {"css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}
ASSETS = {
    f"/console/static/{file.name}": (file.read_bytes(), media_type)
    for file in sorted((files(__package__) / "static").iterdir(), key=lambda file: file.name)
    if (media_type := _TYPES.get(file.name.rpartition(".")[2]))
}
_INVISIBLE_RUN = re.compile(rf"(?:{INVISIBLE.pattern}(?<!\r(?=\n)))+")
#: The most values that each get a line or a row of their own.
MAX_LINES = 2000
_TOO_DEEP = b"\n" + b"  " * 12
_OFFER = re.compile(r"(?:^|,)\s*(en|zh)(?:-[\w-]*)?\s*(?:;\s*q=([01](?:\.[0-9]*)?)\s*)?(?=,|$)")


class ConsoleTranslator:
    """Looks up the console's sentences in the browser's preferred language. Templates call it `t`."""

    def __init__(self, accept_language: str) -> None:
        offers = [(float(weight or 1), name) for name, weight in _OFFER.findall(accept_language[:1000].lower())]
        weight, name = max(offers, key=lambda offer: offer[0], default=(0, "en"))
        self._say = Translator("zh" if weight and name == "zh" else "en")
        self.language = self._say.language

    def __call__(self, key: str, /, **values: object) -> str:
        return self._say(f"console_{key}", **values)

    def name(self, group: str, name: object) -> str:
        """A status, a stage or the like. One that has no word of its own is shown as it is."""
        return self(f"{group}_{name}") if f"console_{group}_{name}" in SENTENCES else str(name)


def link(path: str, /, **query: object) -> str:
    given = urlencode({name: value for name, value in query.items() if value})
    return f"{path}?{given}" if given else path


def local_time(
    words: ConsoleTranslator, zone: tzinfo | None, moment: float | str, pattern: str = "%Y-%m-%d %H:%M:%S"
) -> str:
    """`{day}` in the pattern is the month and the day, as the language writes them."""
    seconds = datetime.fromisoformat(moment).timestamp() if isinstance(moment, str) else moment
    local = datetime.fromtimestamp(seconds, zone)
    return local.strftime(pattern).format(day=words("day", date=local))


def pretty(value: Any) -> str:
    return laid_out(encode(value))


def laid_out(encoded: bytes) -> str:
    """Indents JSON, unless that would give too many lines or nest too deep."""
    if not _has_too_many_lines(encoded) and _TOO_DEEP not in (lines := msgspec.json.format(encoded, indent=2)):
        return lines.decode()
    return msgspec.json.format(encoded, indent=0).decode()


def _has_too_many_lines(encoded: bytes) -> bool:
    return sum(map(encoded.count, b",[{")) > MAX_LINES


def percent(share: float | None) -> str:
    """A share as a percentage. It is never rounded to 0% or 100%."""
    if share is None:
        return "–"
    return f"{share:.0%}" if share in (0, 1) else f"{min(max(share, 0.001), 0.999):.1%}".replace(".0%", "%")


def duration(ms: float | None) -> str:
    if ms is None:
        return "–"
    if ms < 1000:
        digits = 1 if ms < 10 else 0
        return f"{round(ms, digits):g} ms"
    return f"{round(ms / 1000, 1):g} s"


def _escape_and_show_invisible(value: Any) -> Any:
    """Applied to all that a template prints. A field's value passes through `|e` first, to stay as it is."""
    if value is None:
        return ""
    if isinstance(value, Markup):
        return value
    return Markup(_INVISIBLE_RUN.sub(_code_points, escape(value)))


def _code_points(found: re.Match[str]) -> str:
    return f"<mark>{' '.join(f'U+{ord(each):04X}' for each in found[0])}</mark>"


TEMPLATES = Environment(
    loader=PackageLoader("agent_reach.doors.console"),
    autoescape=True,
    undefined=StrictUndefined,
    finalize=_escape_and_show_invisible,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
TEMPLATES.globals.update(
    link=link,
    connect_path=connect_path,
    edition=sha256(b"".join(content for content, _ in ASSETS.values())).hexdigest()[:10],
)
TEMPLATES.filters.update(pretty=pretty, percent=percent, duration=duration, grouped="{:,}".format)
TEMPLATES.tests["crowded"] = lambda value: _has_too_many_lines(encode(value))
TEMPLATES.tests["web_address"] = re.compile(r"https?://[^\s/\\]\S*", re.IGNORECASE).fullmatch
