"""The `cli` channel."""

import asyncio
import os
from typing import Annotated

from pydantic import Field

from agent_reach.arguments.names import ArgumentNames
from agent_reach.channels.base import Channel, Context, Keys, Request, Sender
from agent_reach.channels.cli.command import CommandTemplate
from agent_reach.channels.cli.process import CommandRun
from agent_reach.channels.shared.content import Encoding, is_binary, json_or_text
from agent_reach.core.decoding import NotText, decode_text
from agent_reach.core.errors import ConfigError
from agent_reach.core.model import Text
from agent_reach.core.reply import LARGE, MAX_REPLY, File, NotSent, Refused, Reply, Unanswered
from agent_reach.core.tool import Tool

Word = Annotated[Text, Field(pattern=r"^[^\x00]*$")]
Variable = Annotated[str, Field(pattern=r"^[^\x00=]+$")]


class CliKeys(Keys):
    """The `execution` keys of a tool that runs a command."""

    command: tuple[Word, ...] = Field(min_length=1)
    cwd: Word = "."
    env: dict[Variable, Word] = Field(default_factory=dict)
    #: Like a reply's charset, it wins over an XML declaration.
    encoding: Encoding | None = None


class CliSender(Sender):
    """Runs a tool's command, and turns its output and exit code into a reply or a failure."""

    judges_envelopes = True

    def __init__(self, tool: Tool, keys: CliKeys, context: Context) -> None:
        self._keys = keys
        self._context = context
        self._say = context.say
        self._writes = tool.writes
        self._cwd = context.folder / keys.cwd
        names = ArgumentNames(tool).listed
        self._command = CommandTemplate(keys.command, names, context.say)
        self._bound = frozenset(tool.bind)
        self.sends = self._command.names
        self.advice = tuple(
            f"command: {word} stays as it is, since input_schema does not declare it"
            for word in keys.command
            if word[:1] + word[-1:] == "{}" and word[1:-1].isidentifier() and word[1:-1] not in names
        )

    def check(self, request: Request) -> None:
        self._words(request)

    async def send(self, request: Request) -> Reply:
        words = self._words(request)
        run = CommandRun(writes=self._writes)
        say = self._say
        try:
            code = await run(words, self._cwd, {**_inherited(), **self._keys.env})
        except OSError as error:
            why = f"cwd: {error.strerror}" if not self._cwd.is_dir() else error.strerror
            raise NotSent("no_start", say("cli_no_start", program=words[0], why=why)) from None
        reply = await asyncio.to_thread(self._reply, run) if len(run.stdout) > LARGE else self._reply(run)
        if code and code < 0:
            raise Unanswered("signal", self._with_stderr(say("cli_signal", number=-code), run), transient=True)
        if code:
            raise Refused(str(code), self._with_stderr(say("cli_exit", code=code), run), partly=True, data=reply.data)
        if reply.unreadable and not self._writes:
            raise Refused("unreadable", say("and").join(reply.warnings))
        return reply

    def _words(self, request: Request) -> list[str]:
        defaulted = request.defaulted - self._bound
        given = {name: value for name, value in request.args.items() if name not in defaulted}
        self._command.refuse_dropped(given, writes=self._writes)
        return self._command.fill(request.args)

    def _reply(self, run: CommandRun) -> Reply:
        content = bytes(run.stdout)
        reply = Reply(size=len(content), partial=run.cut)
        if run.cut:
            reply.warnings = (self._say("local_cut", limit=MAX_REPLY >> 20),)
        try:
            text = decode_text(content, self._keys.encoding, default="utf-8", cut=run.cut)
        except NotText as error:
            reply.files = (File("stdout", "application/octet-stream", content),)
            if is_binary(content):
                reply.summary = self._say("text_binary", path="stdout", encoding=self._keys.encoding or "utf-8")
            else:
                reply.unreadable = True
                reply.warnings += (self._say("text_needs_encoding", path="stdout", why=error.told(self._say)),)
            return reply
        if text:
            reply.data = text if run.cut else json_or_text(text)
        return reply

    def _with_stderr(self, message: str, run: CommandRun) -> str:
        """Adds the end of stderr. Secrets are masked before it is cut, since half of one would not be recognised."""
        said = self._context.secrets.text(
            decode_text(bytes(run.stderr), self._keys.encoding or "utf-8", errors="replace")
        )
        return self._say("note", text=message, note=" ".join(said[-1000:].split())) if said.strip() else message


def _inherited() -> dict[str, str]:
    return {k: v for k, v in os.environ.items() if k in ("PATH", "LANG", "LANGUAGE") or k.startswith("LC_")}


class CliChannel(Channel[CliKeys]):
    """The channel that runs local commands, with no shell."""

    keys = CliKeys

    def bind(self, tool: Tool, keys: CliKeys, context: Context) -> Sender:
        if os.name != "posix":
            raise ConfigError('channel: "cli" needs Linux or macOS')
        return CliSender(tool, keys, context)
