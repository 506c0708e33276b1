"""A real model server of a test's own, on loopback: llama.cpp with a model of 135M parameters."""

import os
import secrets
import shutil
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx

from support.gguf_model import model_file
from support.waiting import missing, until, unused_port

TEMPLATE = Path(__file__).with_suffix(".jinja")


@dataclass
class Llama:
    url: str
    key: str


@contextmanager
def running_llama(*options):
    """`options` are more words for `llama-server`."""
    program = shutil.which("llama-server") or missing("llama-server")
    port = unused_port()
    llama = Llama(f"http://127.0.0.1:{port}", secrets.token_hex())
    command = [program, "--model", model_file(), "--jinja", "--chat-template-file", TEMPLATE]
    command += ["--host", "127.0.0.1", "--port", str(port), "--api-key", llama.key]
    # Its threads spin while they wait for each other, so on a busy machine one is faster than several.
    command += ["--threads", "1", "--parallel", "1", "--ctx-size", "4096", *options]
    with tempfile.TemporaryDirectory() as home:
        log_path = Path(home, "log")
        env = {"HOME": home, "PATH": os.environ["PATH"], "OMP_NUM_THREADS": "1"}
        with log_path.open("w") as log, subprocess.Popen(command, stdout=log, stderr=log, env=env) as server:
            try:
                until(lambda: _answers(llama, server, log_path), 120)
                yield llama
            finally:
                server.kill()


def _answers(llama, server, log_path):
    assert server.poll() is None, log_path.read_text()
    with suppress(httpx.TransportError):
        return httpx.get(f"{llama.url}/health", trust_env=False).is_success
