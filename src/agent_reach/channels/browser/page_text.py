"""Text that comes from a page, made safe to put in a summary."""

from contextlib import suppress

from playwright.async_api import Dialog, Page
from playwright.async_api import Error as BrowserError

from agent_reach.core.jsontext import dumps
from agent_reach.core.messages import Translator
from agent_reach.core.secret_names import MASK
from agent_reach.core.text import excerpt
from agent_reach.credentials.secrets import Secrets

MAX_DIALOGS = 5
MAX_CHARS = 300


class PageText:
    """Accepts a page's dialogs and keeps their text, and quotes any of the page's text with secrets masked."""

    def __init__(self, page: Page, secrets: Secrets, say: Translator) -> None:
        self._secrets = secrets
        self._say = say
        self._dialogs: list[tuple[str, str]] = []
        self._left_out = 0
        #: What password fields have held, which a page may repeat.
        self.passwords: set[str] = set()
        self.alerts = 0
        page.context.on("dialog", self._accept_dialog)

    def dialogs(self) -> list[str]:
        lines = [self._say("browser_dialog", kind=kind, text=self.quote(text)) for kind, text in self._dialogs]
        return [*lines, self._say("browser_more_dialogs", count=self._left_out)] if self._left_out else lines

    def quote(self, text: str) -> str:
        """On one line and in quotes, so that it cannot pass for the gateway's words."""
        text = self._secrets.text(text)  # before a cut or an escape hides a secret from the mask
        for password in sorted(filter(None, self.passwords), key=len, reverse=True):
            text = text.replace(password, MASK)
        line = excerpt(text, MAX_CHARS)
        return dumps("".join(filter(str.isprintable, line)))

    async def _accept_dialog(self, dialog: Dialog) -> None:
        """Accepts the dialog, since dismissing "Are you sure?" would leave the click undone."""
        self.alerts += dialog.type == "alert"
        said = (dialog.type, dialog.message)
        if dialog.message.strip() and said not in self._dialogs:
            self._dialogs.append(said)
        if len(self._dialogs) > MAX_DIALOGS:
            del self._dialogs[0]
            self._left_out += 1
        with suppress(BrowserError):  # its page has gone
            await dialog.accept()
