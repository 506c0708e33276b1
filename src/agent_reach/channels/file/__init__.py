"""The `file` channel."""

import asyncio
import errno
import heapq
import mimetypes
import os
import stat
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from agent_reach.channels.base import Channel, Context, Keys, Request, Sender
from agent_reach.channels.file.encoding import encode_text
from agent_reach.channels.file.root import RootFolder, read_start, replace
from agent_reach.channels.shared.content import Encoding, is_binary
from agent_reach.core.decoding import NotText, decode_text, marked_encoding
from agent_reach.core.errors import ConfigError
from agent_reach.core.jsontext import as_text
from agent_reach.core.model import Text
from agent_reach.core.reply import MAX_REPLY, BadArgument, File, Refused, Reply
from agent_reach.core.tool import Tool

MAX_ENTRIES = 10_000
MAX_PATH = 1024
LONGEST_BOM = 4


class FileKeys(Keys):
    """The `execution` keys of a file tool: its root folder and its one operation."""

    root: Text = Field(pattern=r"^[^\x00]+$")
    operation: Literal["read", "list", "write"] = "read"
    #: For a file that names none itself, by a byte-order mark or an XML declaration.
    encoding: Encoding = "utf-8"


class FileSender(Sender):
    """Reads, lists or writes files under a tool's root, in a thread."""

    def __init__(self, keys: FileKeys, context: Context) -> None:
        self._keys = keys
        self._context = context
        self._say = context.say
        self.risk = "write" if keys.operation == "write" else "read"
        self.takes = ("path", "content") if keys.operation == "write" else ("path",)
        self.needs = () if keys.operation == "list" else self.takes
        self.sends = frozenset(self.takes)

    def check(self, request: Request) -> None:
        self._path(request.args)
        if self._keys.operation == "write":
            self._content(request.args)

    async def send(self, request: Request) -> Reply:
        return await asyncio.to_thread(self._operate, request.args)

    def _path(self, args: dict[str, Any]) -> Path:
        listing = self._keys.operation == "list"
        text = args.get("path")
        if listing and text in (None, "/"):
            return Path()
        if not isinstance(text, str):
            raise BadArgument(self._say("local_text", path="path"))
        if "\0" in text:
            raise BadArgument(self._say("local_nul", path="path"))
        if len(text.encode()) > MAX_PATH:
            raise BadArgument(self._say("local_too_long", path="path", limit=MAX_PATH))
        if (path := Path(text)).is_absolute() or ".." in path.parts:
            raise BadArgument(self._say("file_outside"))
        if not listing and text.rpartition("/")[2] in ("", "."):
            raise BadArgument(self._say("file_no_name"))
        return path

    def _content(self, args: dict[str, Any], marked: str | None = None) -> bytes:
        if args.get("content") is None:
            raise BadArgument(self._say("local_text", path="content"))
        content = encode_text(as_text(args["content"]), self._keys.encoding, marked, self._say)
        if len(content) > MAX_REPLY:
            raise BadArgument(self._say("file_too_large", path="content", limit=MAX_REPLY >> 20))
        return content

    def _operate(self, args: dict[str, Any]) -> Reply:
        path = self._path(args)
        root = RootFolder(self._context.folder / self._keys.root, self._context.private, self._say)
        try:
            if self._keys.operation == "write":
                return self._write(root, path, args)
            return self._read(root, path) if self._keys.operation == "read" else self._list(root, path)
        except FileNotFoundError:
            raise Refused("not_found", self._say("file_not_found", path=path)) from None
        except OSError as error:
            code = errno.errorcode.get(error.errno or 0, "failed")
            raise Refused(code, self._say("file_failed", path=path, why=error.strerror)) from None

    def _read(self, root: RootFolder, path: Path) -> Reply:
        real = root.locate(path)
        self._require_regular_file(root.stat(real), path)
        with root.enter(real.parent) as folder:
            content = read_start(folder, real.name, MAX_REPLY + 1)
        if len(content) > MAX_REPLY:
            raise Refused("too_large", self._say("file_too_large", path=path, limit=MAX_REPLY >> 20))
        return self._text_or_artifact(path, content)

    def _text_or_artifact(self, path: Path, content: bytes) -> Reply:
        say = self._say
        media_type, packing = mimetypes.guess_type(f"/{path.name}")
        if packing:
            media_type = "application/octet-stream"
        if media_type != "application/pdf":
            try:
                text = decode_text(content, default=self._keys.encoding)
                return Reply(text, len(content), summary=None if text else say("file_empty", path=path))
            except NotText as error:
                if not is_binary(content, media_type):
                    raise Refused("unreadable", say("text_needs_encoding", path=path, why=error.told(say))) from None
        file = File(path.name, media_type or "application/octet-stream", content)
        summary = say("text_binary", path=path, encoding=self._keys.encoding)
        return Reply(size=len(content), summary=summary, files=(file,))

    def _write(self, root: RootFolder, path: Path, args: dict[str, Any]) -> Reply:
        real = root.locate(path)
        old = None
        with suppress(FileNotFoundError):
            old = self._require_regular_file(root.stat(real), path)
        with root.enter(real.parent, create=True) as folder:
            if old and not os.access(real.name, os.W_OK, dir_fd=folder):  # a rename would not ask
                raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
            marked = marked_encoding(read_start(folder, real.name, LONGEST_BOM)) if old else None
            content = self._content(args, marked)
            replace(folder, real.name, content, old)
        return Reply({"path": str(path), "size": len(content)})

    def _list(self, root: RootFolder, path: Path) -> Reply:
        real = root.locate(path)
        rows = []
        with root.enter(real) as folder, os.scandir(folder) as entries:
            names = heapq.nsmallest(MAX_ENTRIES + 1, (entry.name for entry in entries))
        for name in names[:MAX_ENTRIES]:
            with suppress(BadArgument, OSError):  # what could not be read is not shown
                rows.append(_row(name, root.stat(root.locate(real / name))))
        more = len(names) > MAX_ENTRIES
        warnings = (self._say("file_many", limit=MAX_ENTRIES),) if more else ()
        return Reply(rows, 100 * len(rows), warnings=warnings, partial=more)

    def _require_regular_file(self, found: os.stat_result, path: Path) -> os.stat_result:
        if not stat.S_ISREG(found.st_mode):
            raise Refused("not_a_file", self._say("file_not_plain", path=path))
        return found


def _row(name: str, found: os.stat_result) -> dict[str, Any]:
    is_folder = stat.S_ISDIR(found.st_mode)
    return {
        "name": os.fsencode(name).decode(errors="replace"),
        "type": "folder" if is_folder else "file",
        "size": None if is_folder else found.st_size,
        "modified": datetime.fromtimestamp(found.st_mtime, UTC).isoformat(timespec="seconds"),
    }


class FileChannel(Channel[FileKeys]):
    """The channel for files on the gateway's own machine."""

    keys = FileKeys

    def bind(self, tool: Tool, keys: FileKeys, context: Context) -> Sender:
        if os.name != "posix":
            raise ConfigError('channel: "file" needs Linux or macOS')
        return FileSender(keys, context)
