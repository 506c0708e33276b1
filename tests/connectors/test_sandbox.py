"""Every probe aims at a file, a socket or a process that the test itself made."""

import socket
import subprocess
import sys

import pytest

from agent_reach import Reach
from agent_reach.connectors.sandbox import landlock
from support.people import write_config
from support.waiting import missing

TRY = """
    import inspect, socket, subprocess
    worked = []
    for name, code in args["probes"].items():
        try:
            if inspect.isawaitable(value := eval(code)):
                await value
            worked.append(name)
        except (OSError, KeyError, ImportError, ValueError):
            pass
    return Result(raw=worked)
"""
#: Landlock stacks at most 16 layers, so a process that has used them up stands for a system without it.
WITHOUT_LANDLOCK = """
import ctypes, struct, sys
libc = ctypes.CDLL(None)
libc.prctl(38, 1, 0, 0, 0)
for _ in range(16):
    libc.syscall(446, libc.syscall(444, struct.pack("Q", 1 << 11), 8, 0), 0)
from agent_reach import Reach
Reach.from_config(sys.argv[1])
"""


@pytest.fixture
def neighbours(tmp_path_factory):
    path = str(tmp_path_factory.mktemp("s") / "s")
    with (
        socket.socket(type=socket.SOCK_DGRAM) as udp,
        socket.socket(socket.AF_UNIX) as unix,
        subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as process,
    ):
        udp.bind(("127.0.0.1", 0))
        unix.bind(path)
        unix.listen()
        yield udp.getsockname(), path, process.pid
        process.kill()


async def test_it_has_python_and_its_own_files_and_nothing_else(
    sandbox, open_reach, connector, upstream, neighbours, tmp_path, monkeypatch
):
    monkeypatch.setenv("SHOP_TOKEN", "secret")
    entry = connector(TRY)
    (udp, unix, pid) = neighbours
    (tmp_path / "probe/table.txt").write_text("own")
    (tmp_path / "probe/.env").write_text("hidden")
    allowed = {
        "own file": "open(os.path.dirname(__file__) + '/table.txt').read()",
        "libraries": "[__import__(each) for each in ('ssl', 'sqlite3', 'yaml', 'numpy', 'pydantic', 'aiohttp')]",
        "time zones": "__import__('zoneinfo').ZoneInfo('Asia/Shanghai')",
        "the loop's threads": "asyncio.to_thread(int)",
        "threads": "__import__('concurrent.futures').futures.ThreadPoolExecutor().submit(int).result()",
    }
    refused = {
        "environment": "os.environ['SHOP_TOKEN']",
        "hidden file": "open('.env')",
        "configuration": f"open('{tmp_path}/config.yaml')",
        "project": f"os.listdir('{tmp_path}')",
        "write": "open('new.txt', 'w')",
        "write outside": f"open('{tmp_path}/new.txt', 'w')",
        "truncate": "os.open('table.txt', os.O_RDONLY | os.O_TRUNC)",
        "chmod": f"os.chmod('{tmp_path}/config.yaml', 0o666)",
        "tcp": f"socket.create_connection(('127.0.0.1', {upstream.server_port}), 1)",
        "udp": f"socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', {udp})",
        "unix": f"socket.socket(socket.AF_UNIX).connect('{unix}')",
        "signal": f"os.kill({pid}, 0)",
        "another's environment": f"open('/proc/{pid}/environ').read()",
        "process": "subprocess.run([sys.executable, '-c', ''])",
        "tcp from the loop": f"asyncio.open_connection('127.0.0.1', {upstream.server_port})",
        "process from the loop": "asyncio.create_subprocess_exec(sys.executable, '-c', '')",
        "more memory": "__import__('resource').setrlimit(9, (-1, -1))",
    }
    action = await (await open_reach(entry)).call("probe", {"probes": allowed | refused})
    assert action.output == list(allowed), action.summary


@pytest.mark.parametrize("on_path", ["the project", "its parent"])
async def test_the_project_stays_hidden_under_the_import_path(sandbox, connector, tmp_path, monkeypatch, on_path):
    project = tmp_path / "project"
    _ = connector(TRY)
    config = write_config(project, [{"connector": "../probe"}])
    (project / "private.py").write_text("")
    (project / "lib").mkdir()
    (project / "lib/shared_code.py").write_text("")
    monkeypatch.syspath_prepend(project if on_path == "the project" else tmp_path)
    monkeypatch.syspath_prepend(project / "lib")
    probes = {name: f"open('{project / name}')" for name in ("config.yaml", "private.py", ".reach/reach.db")}
    probes |= {"listing": f"os.listdir('{project}').index('config.yaml')", "library": "__import__('shared_code')"}
    async with Reach.from_config(config) as reach:
        assert (await reach.call("probe", {"probes": probes})).output == ["library"]


async def test_a_new_worker_runs_the_code_that_was_checked(open_reach, connector, tmp_path):
    reach = await open_reach(connector("return os._exit(1) if args else Result(summary='checked')"))
    (tmp_path / "probe/connector.py").write_text("def broken(:")
    assert (await reach.call("probe", {"die": 1})).status == "error"
    assert (await reach.call("probe")).summary == "checked"


def test_start_up_says_what_is_not_enforced(connector, tmp_path, monkeypatch):
    if not landlock.version():
        missing("landlock")
    monkeypatch.setenv("PATH", "")
    command = [sys.executable, "-c", WITHOUT_LANDLOCK, write_config(tmp_path, [connector()])]
    said = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "not enforced" in said and "every file" in said
