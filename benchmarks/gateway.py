"""Agent-Reach beside the latest FastMCP, as real clients call, in alternating rounds.

Each figure is the median of the rounds, and each ratio the median of the paired rounds.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path
from statistics import median
from typing import NamedTuple

import mcp_upstream
import rig
import stdio_rig

HERE = Path(__file__).parent
WARM_UP_S = 0.2


class Case(NamedTuple):
    way: str
    door: str
    tool: str
    callers: int = 32
    #: Which pair of processes serves it.
    servers: str = "HTTP"

    def __str__(self):
        return f"{self.way} {self.tool.rpartition('_')[2]} x{self.callers}"

    def for_fastmcp(self):
        """It has no REST door, and a read from an MCP source is held against its plain read."""
        return self._replace(door=self.door.replace("REST", "MCP"), tool=self.tool.rpartition("_")[2])


TOOLS = ("read", "write")
CASES = [
    *(Case("stateless", "MCP", tool, callers) for callers in (32, 1) for tool in TOOLS),
    *(Case("REST", "REST", tool) for tool in TOOLS),
    Case("stateless+elicitation", "MCP, elicitation", "read"),
    *(Case("session", "session", tool) for tool in TOOLS),
    *(Case("session+elicitation", "session, elicitation", tool) for tool in TOOLS),
    *(Case("stdio", "stdio", "read", callers, "stdio") for callers in (32, 1)),
    *(Case(f"{kind}-source", "MCP", f"{kind}_read", 32, "MCP sources") for kind in ("stateless", "session")),
]


def install_fastmcp(folder):
    uv = HERE.parent / "scripts" / "uv"
    subprocess.run([uv, "venv", "-q", "--python", sys.executable, folder], check=True)
    install = [uv, "pip", "install", "-q", "--compile-bytecode", "--python", folder / "bin" / "python"]
    subprocess.run([*install, "fastmcp", "uvloop", "httptools"], check=True)
    return folder


def measure_pair(case, ours, theirs, seconds):
    """Our CPU is counted through FastMCP's turn too, so that it includes work that is put off, such as indexing."""
    turns = ((ours, case), (theirs, case.for_fastmcp()))
    for server, each in turns:
        server.measure(each.door, each.tool, each.callers, WARM_UP_S)
    cpu_s = ours.cpu_s()
    pair = [server.measure(each.door, each.tool, each.callers, seconds) for server, each in turns]
    pair[0]["CPU ms"] = 1000 * (ours.cpu_s() - cpu_s) / ours.calls
    return pair


def report(title, pairs, ratios):
    """Each of the `ratios` is FastMCP's figure over ours."""
    keys = list(next(iter(pairs.values()))[0][0])
    print(f"\n{title:32}", *(f"{key:>15}" for key in keys), *(f"{'times less ' + key:>18}" for key in ratios))
    for name, rounds in pairs.items():
        medians = ([median(pair[side][key] for pair in rounds) for side in (0, 1)] for key in keys)
        times = (median(theirs[key] / ours[key] for ours, theirs in rounds) for key in ratios)
        figures = (" / ".join(f"{value:.{3 if value < 10 else 0}f}" for value in both) for both in medians)
        print(f"{name:32}", *(f"{each:>15}" for each in figures), *(f"{each:18.2f}" for each in times))


def main(options, folder, url, mcp_url):
    python = (options.fastmcp or install_fastmcp(folder / "venv")) / "bin" / "python"
    subprocess.run([python, "-c", "import fastmcp; print('FastMCP', fastmcp.__version__)"], check=True)
    os.environ["FASTMCP_LOG_ENABLED"] = "false"
    (folder / "shop.json").write_text(json.dumps(rig.openapi(url)))
    proxy = [python, HERE / "fastmcp_proxy.py", folder / "shop.json", rig.CREDENTIAL]
    starters = {
        "HTTP": (lambda: rig.gateway(folder / "http", url), lambda: rig.Server(proxy, folder)),
        "stdio": (
            lambda: stdio_rig.gateway(folder / "stdio", url),
            lambda: stdio_rig.StdioServer([*proxy, "stdio"], folder),
        ),
        "MCP sources": (
            lambda: rig.gateway(folder / "sources", url, mcp_upstream.sources(mcp_url)),
            lambda: rig.Server(proxy, folder),
        ),
    }
    chosen = defaultdict(list)
    for case in CASES:
        if re.search(options.cases, str(case)):
            chosen[case.servers].append(case)
    calls = defaultdict(list)
    processes = defaultdict(list)
    for _ in range(options.rounds):
        for kind, cases in chosen.items():
            with ExitStack() as stack:
                servers = [stack.enter_context(start()) for start in starters[kind]]
                for case in cases:
                    calls[str(case)].append(measure_pair(case, *servers, options.seconds))
                processes[kind].append([{"MB": each.megabytes(), "start s": each.start_s} for each in servers])
    report("Agent-Reach / FastMCP", calls, ("CPU ms", "p50 ms"))
    report("After the load", processes, ("MB",))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, epilog=f"The cases: {', '.join(map(str, CASES))}.")
    parser.add_argument("rounds", nargs="?", type=int, default=5)
    parser.add_argument("seconds", nargs="?", type=float, default=1, help="for each server and case, in a round")
    parser.add_argument("--cases", default="", help="a regular expression, such as 'stateless read x32|source'")
    parser.add_argument("--fastmcp", type=Path, help="an environment with fastmcp, uvloop and httptools, to reuse")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, rig.shop() as shop, rig.shop(mcp_upstream.McpShop) as mcp_shop:
        main(arguments, Path(scratch), shop, mcp_shop)
