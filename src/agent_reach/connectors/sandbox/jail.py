"""Starts worker processes for one connector, from a private copy of its folder."""

import os
import shutil
import socket
import subprocess
import tempfile
import weakref
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from agent_reach.connectors.folder import ConnectorFolder
from agent_reach.connectors.sandbox.view import DEVICES, PYTHON, FilesystemView, build_view
from agent_reach.connectors.sandbox.wire import Start

#: bubblewrap dies with the *thread* that started it, so all are started by one that lasts as long as the process.
launcher_thread = ThreadPoolExecutor(1, "reach-sandbox")
_ISOLATION = ("--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL")
_BOOT = "import sys; sys.path[:] = sys.argv[1:]; from agent_reach.connectors.sandbox.child import main; main()"
_PASSED_ON = ("TZ", "LD_LIBRARY_PATH")
#: Threads' stacks and arenas count against the worker's memory.
_ENVIRONMENT = {"LANG": "C.UTF-8", "MALLOC_ARENA_MAX": "2", "OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}


@dataclass(frozen=True)
class LaunchedProcess:
    """A worker process that has just started, with its socket and the first message to send it."""

    process: "subprocess.Popen[bytes]"
    link: socket.socket
    start: Start


class Jail:
    """Starts the confined processes of one connector.

    `launch` and `remove` block, and must run in `launcher_thread`.
    """

    def __init__(
        self, folder: ConnectorFolder, hidden: Sequence[Path], wanted: str | None, attributes: tuple[str, ...]
    ) -> None:
        self._folder = folder
        self._hidden = hidden
        self._wanted = wanted
        self._attributes = attributes
        self._copy: tuple[Path, FilesystemView] | None = None
        self.bubblewrap = working_bubblewrap()

    def launch(self) -> LaunchedProcess:
        code, view = self._prepare()
        devices = [each for each in DEVICES if Path(each).exists()]
        command = [str(PYTHON), "-I", "-S", "-B", "-X", "utf8", "-c", _BOOT, *view.import_path]
        if self.bubblewrap:
            shown = [word for each in view.readable for word in ("--ro-bind-try", each, each)]
            shown += [word for each in devices for word in ("--dev-bind", each, each)]
            command = [self.bubblewrap, *_ISOLATION, *shown, "--remount-ro", "/", "--chdir", str(code), *command]
        environment = _ENVIRONMENT | {name: os.environ[name] for name in _PASSED_ON if name in os.environ}
        ours, theirs = socket.socketpair()
        with theirs:
            quiet = subprocess.DEVNULL
            process = subprocess.Popen(
                command,
                stdin=theirs.fileno(),
                stdout=quiet,
                stderr=quiet,
                cwd=code,
                env=environment,
                start_new_session=True,
            )
        readable = None if self.bubblewrap else [each for each in (*view.readable, *devices) if Path(each).exists()]
        return LaunchedProcess(
            process, ours, Start(str(code / self._folder.main), self._wanted, self._attributes, readable)
        )

    def remove(self) -> None:
        if self._copy:
            self._cleanup()
        self._copy = None

    def _prepare(self) -> tuple[Path, FilesystemView]:
        """The copy of the code and the worker's view. Both are made again if temporary files were cleaned up."""
        if self._copy is None or not all((self._copy[0] / name).exists() for name in self._folder.files):
            self.remove()
            home = Path(tempfile.mkdtemp(prefix="agent-reach-")).resolve()
            self._cleanup = weakref.finalize(self, shutil.rmtree, home, ignore_errors=True)
            self._folder.copy_to(home / "code")
            self._copy = home / "code", build_view(self._hidden, home)
        return self._copy


def working_bubblewrap() -> str | None:
    return _working(shutil.which("bwrap"))


@lru_cache(maxsize=4)
def _working(bubblewrap: str | None) -> str | None:
    """The path, if bubblewrap can run. It is often installed where it may not make namespaces, as in a container."""
    if bubblewrap is None:
        return None
    trial = [bubblewrap, *_ISOLATION, "--ro-bind", "/", "/", str(PYTHON), "-I", "-S", "-c", ""]
    try:
        subprocess.run(trial, stdin=subprocess.DEVNULL, capture_output=True, timeout=20, check=True)
    except (OSError, subprocess.SubprocessError):
        return None
    return bubblewrap
