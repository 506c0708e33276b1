import os
import signal
import subprocess

import pytest

from support.process import COMMAND

pty = pytest.importorskip("pty")


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_the_demo_stops_at_its_question_and_leaves_nothing(tmp_path, stop):
    ours, its = pty.openpty()
    options = {
        "env": {**os.environ, "TMPDIR": str(tmp_path)},
        **dict.fromkeys(("stdin", "stdout", "stderr"), its),
    }
    with os.fdopen(ours, "rb", 0) as screen, subprocess.Popen([*COMMAND, "demo"], **options) as demo:
        os.close(its)
        try:
            shown = b""
            while b"[Y/n]" not in shown:
                shown += screen.read(4096) or pytest.fail(shown.decode())
            demo.send_signal(stop)
            assert demo.wait(60) == 130
        finally:
            demo.kill()
    assert not list(tmp_path.iterdir())
