"""As `rig.py`, for a server on standard input and output."""

import asyncio
import itertools
import re
import subprocess
import sys
import time

import rig
import uvloop


class StdioServer(rig.Process):
    """Started from `command`. Its callers are the requests that one client has in flight."""

    def __init__(self, command, folder):
        began = time.perf_counter()
        with (folder / "stdio-log").open("w") as log:
            pipe = subprocess.PIPE
            self.process = subprocess.Popen([*map(str, command)], stdin=pipe, stdout=pipe, stderr=log, bufsize=0)
        self._write(rig.initialize("stdio"))
        assert self.process.stdout.readline(), (folder / "stdio-log").read_text()
        self._write(rig.INITIALIZED)
        self._unread = b""
        self._answers = {}
        uvloop.run(self.load("stdio", "read", 1, 0, None))
        self.start_s = time.perf_counter() - began

    async def load(self, door, tool, callers, seconds, tokens):
        loop = asyncio.get_running_loop()
        loop.add_reader(self.process.stdout, self._read)

        def ask():
            number = next(rig.NUMBERS)
            self._answers[number] = loop.create_future()
            self._write(rig.call_body(number, door, tool, "87234"))
            return self._answers[number]

        end = time.perf_counter() + seconds
        took = await asyncio.gather(*(rig.repeat(ask, end) for _ in range(callers)))
        loop.remove_reader(self.process.stdout)
        return sorted(itertools.chain(*took))

    def _write(self, line):
        self.process.stdin.write(f"{line}\n".encode())

    def _read(self):
        data = self.process.stdout.read(1 << 20) or sys.exit("the server has ended")
        *lines, self._unread = (self._unread + data).split(b"\n")
        for line in lines:
            if number := re.match(rb'{"jsonrpc":"2.0","id":(\d+)', line):
                self._answers.pop(int(number[1])).set_result(line)


def gateway(folder, url):
    config = rig.configure(folder, url)
    return StdioServer([sys.executable, "-m", "agent_reach", "mcp", *config, "--user", "admin"], folder)
