"""The tutorial's commands are typed into one shell, and print what the page shows."""

import os
import re
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from support.waiting import until, unused_port

ROOT = Path(__file__).resolve().parents[1]
PAGE = ROOT / "docs/start/tutorial.md"
PORT_ON_THE_PAGE = "8765"
END_OF_OUTPUT = "-- end of output --\n"


@dataclass
class Step:
    """An `sh` block, and the `text` block after it. Without one, the commands print nothing."""

    commands: str
    output: str = ""


def read_steps(port):
    steps = []
    for token in MarkdownIt().parse(PAGE.read_text("utf-8").replace(PORT_ON_THE_PAGE, str(port))):
        if token.type != "fence":
            continue
        if token.info == "sh":
            steps.append(Step(token.content))
        else:
            assert token.info == "text", "the test would skip this block"
            assert not steps[-1].output, "two outputs follow one command"
            steps[-1].output = token.content
    return steps


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def matches(shown, printed):
    """On the page, an ellipsis stands for some text within one line."""
    pattern = ".+".join(re.escape(part) for part in shown.split("…"))
    return re.fullmatch(pattern, printed) is not None


@pytest.fixture
def shell(tmp_path):
    """`shell(commands)` gives what they print. It starts in the clone, with an empty home and this Python active."""
    environment = {
        "HOME": str(tmp_path),
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "LANG": "C.UTF-8",
    }
    with subprocess.Popen(
        ["bash"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        cwd=ROOT,
        env=environment,
        encoding="utf-8",
        start_new_session=True,
    ) as bash:

        def run(commands):
            bash.stdin.write(f"{commands}echo '{END_OF_OUTPUT.strip()}'\n")
            bash.stdin.flush()
            printed = ""
            while not printed.endswith(END_OF_OUTPUT):
                line = bash.stdout.readline()
                assert line, f"the shell ended after printing: {printed}"
                printed += line
            return printed.removesuffix(END_OF_OUTPUT)

        yield run
        with suppress(ProcessLookupError):
            os.killpg(bash.pid, signal.SIGKILL)


def test_the_tutorial_ends_in_one_approved_write(shell):
    port = unused_port()
    install, *steps = read_steps(port)
    assert install.commands.endswith("pip install .\n")  # not run: it needs the network, and the package is installed

    pending_ids = []
    for step in steps:
        commands = step.commands
        if "ACTION_ID" in commands:
            commands = commands.replace("ACTION_ID", pending_ids[-1])
        printed = shell(commands)
        assert matches(step.output, printed), f"{commands}printed:\n{printed}but the page shows:\n{step.output}"
        pending_ids += re.findall(r"^pending .*?(act_\w+)", printed, re.MULTILINE)
        if commands.endswith("&\n"):
            until(lambda: is_listening(port))

    assert len(set(pending_ids)) == 1  # the duplicate has the first call's id
    assert shell("grep -c POST shop.log\n") == "1\n"
    until(lambda: not is_listening(port))
