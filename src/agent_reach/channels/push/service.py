"""A notification service, as an Apprise URL names it."""

import re
from typing import Any
from urllib.parse import unquote

from apprise import Apprise, NotifyFormat
from apprise.plugins import url_to_dict

from agent_reach.channels.base import Context
from agent_reach.channels.push.interception import is_recorded, recording
from agent_reach.channels.push.recorder import RequestRecorder
from agent_reach.core.errors import ConfigError

#: These only make HTTP requests. Others reach the desktop, the system's log, a device or a key file.
_REMOTE = re.compile(r"(?:json|form|xml|ntfy|gotify|bark)s?|wecombot|dingtalk|feishu|lark|slack|discord|tgram")
_TOKEN = re.compile(r"(?=.*[0-9])(?=.*[A-Za-z])[\w+=~-]{16,}", re.A)
_SECRET_NAME = re.compile(r"auth|key|token|secret|pass|sig", re.I)


class PushService:
    """The service that one Apprise URL names, with its name and its limits on text."""

    def __init__(self, url: str, context: Context) -> None:
        self._url = url
        offline = RequestRecorder(1)
        offline.stop()
        with recording(offline):
            parsed = url_to_dict(url)  # type: ignore[no-untyped-call]
            if not parsed:
                raise ConfigError("url: is not an Apprise URL, such as wecombot://KEY or ntfys://HOST/TOPIC")
            if not context.trusted and (not _REMOTE.fullmatch(parsed["schema"]) or parsed.get("template")):
                raise ConfigError("url: a tool registered over HTTP can name only a webhook service, and no template")
            plugin = self._plugin()
        if plugin is None:
            raise ConfigError(f"url: Apprise cannot use it; check the parts and packages of {parsed['schema']}://")
        for secret in _secrets(url, unquote(plugin.url(privacy=True))):
            context.secrets.add(secret)
        self.name = str(plugin.service_name)
        self.over_http = is_recorded(plugin)
        #: None where the URL says to split or cut a long text.
        self.max_body: int | None = plugin.body_maxlen if plugin.overflow_mode == "upstream" else None
        self.max_title: int = plugin.title_maxlen
        # Told that it is text, Apprise escapes it for a service that reads HTML or Markdown.
        self._format = None if "format" in parsed.get("qsd", ()) else NotifyFormat.TEXT

    def _plugin(self) -> Any:
        return Apprise.instantiate(self._url)

    def notify(self, title: str, body: str, recorder: RequestRecorder) -> bool:
        """Blocks. It goes straight to a new plugin: `Apprise.notify` would retry, and a plugin keeps state."""
        with recording(recorder):
            plugin = self._plugin()
            if not self.over_http:
                recorder.begin_sending()
            return bool(plugin.notify(body=body, title=title, body_format=self._format))


def _secrets(url: str, shown: str) -> list[str]:
    """The parts that Apprise hides in `shown`, that look like tokens, or that are named as such."""
    scheme, _, rest = url.partition("://")
    place, _, query = rest.partition("?")
    parts = [unquote(part) for part in re.split(r"[/@:]", place)]
    pairs = [(unquote(name), unquote(value)) for name, _, value in (each.partition("=") for each in query.split("&"))]
    hidden = [] if scheme in ("http", "https") else [part for part in parts if part not in shown]
    tokens = [part for part in [*parts, *(value for _, value in pairs)] if _TOKEN.fullmatch(part)]
    return [*hidden, *tokens, *(value for name, value in pairs if _SECRET_NAME.search(name))]
