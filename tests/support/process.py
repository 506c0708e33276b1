"""`agent-reach` as a process of its own."""

import os
import re
import signal
import subprocess
import sys

import httpx

from support.people import token_of
from support.waiting import until

COMMAND = [sys.executable, "-m", "agent_reach"]


def cli(*words, cwd=None, env=None, stdin=""):
    command = [*COMMAND, *map(str, words)]
    return subprocess.run(
        command, cwd=cwd, env={**os.environ, **(env or {})}, input=stdin, capture_output=True, encoding="utf-8"
    )


def client(url, name, user=None, kind=httpx.Client):
    """An HTTP client with this user's or agent's token."""
    headers = {"Authorization": f"Bearer {token_of(name)}"} | ({"X-Reach-User": user.encode()} if user else {})
    return kind(base_url=url, headers=headers, timeout=60, trust_env=False, verify=False)


class Server:
    """`agent-reach serve`. It keeps its port across restarts."""

    def __init__(self, config, *options, env=None):
        self.config = config
        self.log = config.parent / "server.log"
        self._options = options
        self._env = {**os.environ, **(env or {})}
        self.port = 0
        self.process = None

    def start(self, **popen):
        command = [*COMMAND, "serve", "--config", str(self.config), "--port", str(self.port), *self._options]
        with self.log.open("w") as log:
            self.process = subprocess.Popen(command, stdout=log, stderr=log, env=self._env, **popen)
        self.url = until(self._announced, 90)
        self.port = int(self.url.rpartition(":")[2])
        return self

    def _announced(self):
        said = self.log.read_text("utf-8")
        assert self.process.poll() is None, said
        found = re.search(r"serving at (\S+)\n", said)
        return found and found[1]

    def client(self, name, user=None):
        return client(self.url, name, user)

    def stop(self, number=signal.SIGKILL):
        """Gives the exit code."""
        self.process.send_signal(number)
        return self.process.wait(90)
