"""The demo's agent and person, who talk to the gateway over HTTP, and the terminal that shows it."""

import select
import signal
import sys
from typing import Any

import aiohttp
from rich.console import Console
from rich.padding import Padding
from rich.text import Text

from agent_reach.core.jsontext import dumps
from agent_reach.core.terminal import STATUS_COLOURS, harmless

TRACE = "demo"


class Narrator:
    """Plays the demo's agent and its person against the gateway, and prints what happens."""

    def __init__(self, http: aiohttp.ClientSession, tokens: dict[str, str]) -> None:
        self._http = http
        self._tokens = tokens
        self._console = Console(highlight=False, markup=False, emoji=False)
        self._scenes = 0

    def scene(self, title: str) -> None:
        self._scenes += 1
        self._console.print(f"\n{self._scenes}. {title}", style="bold")

    def say(self, text: str | Text, style: str = "", indent: int = 3) -> None:
        self._console.print(
            Padding(harmless(text) if isinstance(text, str) else text, (0, 0, 0, indent), expand=False), style=style
        )

    def status(self, call: dict[str, Any]) -> Text:
        return Text(call["status"], f"bold {STATUS_COLOURS.get(call['status'], 'red')}")

    async def agent_calls(self, tool: str, args: dict[str, Any], user: str = "li") -> Any:
        self.say(f"agent, for {user}: {tool} {dumps(args)}", "cyan")
        return self.show(await self.agent("/v1/calls", {"tool": tool, "args": args}, user))

    async def agent(self, path: str, body: dict[str, Any], user: str) -> Any:
        headers = {"Authorization": f"Bearer {self._tokens['BUYER_TOKEN']}", "X-Reach-User": user}
        async with self._http.post(path, json={"trace_id": TRACE, **body}, headers=headers) as reply:
            return await reply.json()

    async def decide(self, call: dict[str, Any]) -> dict[str, Any]:
        path = f"/v1/calls/{call['action_id']}"
        yes = self.ask(f"{harmless((await self.person('GET', path))['preview'])}?")
        return self.show(await self.person("POST", f"{path}/decision", {"approve": yes}), repairs=False)

    async def person(self, method: str, path: str, body: Any = None) -> Any:
        headers = {"Authorization": f"Bearer {self._tokens['LI_TOKEN']}"}
        async with self._http.request(method, path, json=body, headers=headers) as reply:
            return await reply.json()

    def ask(self, question: str) -> bool:
        if not (sys.stdin.isatty() and sys.stdout.isatty()):
            self.say(f"li: {question} yes (answered for her, since there is no terminal)", "yellow")
            return True
        # The loop's own handler would take effect only once a line had been typed.
        stops = (signal.SIGINT, signal.SIGTERM)
        handlers = {number: signal.signal(number, signal.default_int_handler) for number in stops}
        try:
            print(f"   You are li. {question} [Y/n] ", end="", flush=True)
            while sys.platform != "win32" and not select.select([sys.stdin], [], [], 0.1)[0]:
                pass  # a signal that comes just before a blocking read, or to another thread, does not end it
            return input().strip().lower() in ("", "y", "yes", "是", "好")
        except EOFError:
            return False
        finally:
            for number, handler in handlers.items():
                signal.signal(number, handler)

    def show(self, call: dict[str, Any], repairs: bool = True) -> dict[str, Any]:
        self.say(Text.assemble("gateway: ", self.status(call), *(f" ({flag})" for flag in call["flags"])))
        for each in call["repairs"] if repairs else ():
            self.say(f"repaired {each['path']}: {dumps(each['from'])} → {dumps(each['to'])}", "dim", 5)
        self.say(call["summary"], indent=5)
        return call
