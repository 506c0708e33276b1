"""Every channel through the same faults. Each file in `peers/` has `CASES = {name: context manager of tmp_path}`."""

import asyncio
import runpy
from contextlib import closing
from pathlib import Path

import pytest

from support.faults import MARKER, Local, Relay
from support.upstream import schema
from support.waiting import unused_port

FILES = sorted((Path(__file__).parent / "peers").glob("*.py"))
CASES = {name: case for path in FILES for name, case in runpy.run_path(str(path))["CASES"].items()}
OUTCOMES = {None: "ok", "down": "error", "hangs": "unknown", "dies": "unknown"}


async def write(open_reach, peer, execution, fault):
    keys = {"risk": "write", "gate": "none", "timeout": 2, **(peer.keys or {})}
    if fault != "hangs":  # only that one is waited out
        keys["timeout"] = 60
    reach = await open_reach({"name": "write", "input_schema": schema(text="string"), "execution": execution, **keys})
    return await reach.call("write", peer.args or {"text": MARKER})


@pytest.mark.parametrize("fault", OUTCOMES)
@pytest.mark.parametrize("name", CASES)
async def test_a_write_is_sent_at_most_once_and_its_status_is_true(open_reach, tmp_path, name, fault):
    with CASES[name](tmp_path) as peer:
        if isinstance(peer, Local):
            if fault not in peer.executions:
                pytest.skip(f"{name} cannot meet this fault")
            action = await write(open_reach, peer, peer.executions[fault], fault)
        else:
            with closing(Relay(peer, fault)) as relay:
                action = await write(
                    open_reach, peer, peer.declare(unused_port() if fault == "down" else relay.port), fault
                )
                await asyncio.sleep(0.3 if fault == "dies" else 0)  # for a client library that would send it again
                assert relay.requests == (fault != "down")
    assert action.status == OUTCOMES[fault], action.summary
