import textwrap

import pytest

from agent_reach.connectors.sandbox import landlock
from agent_reach.connectors.sandbox.jail import working_bubblewrap
from support.waiting import missing

SOURCE = """\
import asyncio, os, sys
from agent_reach import ReachConnector, Result

class Probe(ReachConnector):
    name = "probe"
    description = "From the class."
{attributes}
    async def handle(self, ctx, req):
        args = req.args
{body}
"""


@pytest.fixture
def connector(tmp_path):
    """`connector(body, **attributes)` writes a read named `probe`, and gives its registry entry."""

    def write(body="return Result(summary='fine')", **attributes):
        lines = "".join(f"    {key} = {value!r}\n" for key, value in {"idempotent": True, **attributes}.items())
        source = SOURCE.format(attributes=lines, body=textwrap.indent(textwrap.dedent(body), " " * 8))
        (tmp_path / "probe").mkdir(exist_ok=True)
        (tmp_path / "probe/connector.py").write_text(source, "utf-8")
        return {"connector": "probe"}

    return write


@pytest.fixture(params=["bubblewrap", "landlock"])
def sandbox(request, monkeypatch):
    if request.param == "landlock":
        monkeypatch.setenv("PATH", "")
    if not (landlock.version() if request.param == "landlock" else working_bubblewrap()):
        missing(request.param)
