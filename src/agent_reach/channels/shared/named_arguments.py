"""Arguments whose names the channel fixes, such as an email's `to` and `subject`."""

from typing import Any

from agent_reach.core.jsontext import as_text
from agent_reach.core.messages import Translator
from agent_reach.core.reply import BadArgument
from agent_reach.core.tool import Tool


class NamedArguments:
    """Reads the arguments that a channel defines, and refuses any that nothing would use."""

    def __init__(self, tool: Tool, names: tuple[str, ...], say: Translator) -> None:
        self._names = names
        self._say = say
        read = {name for template in tool.bind.values() for path in template.reads() for name in path[1:2]}
        declared = tool.input_schema.get("properties", {})
        self._known = {*names, *declared, *tool.bind, *read, tool.permission.scope_arg}

    def check(self, args: dict[str, Any]) -> None:
        """Refuses an unknown name. A tool with no schema takes any, and a `cc` must not be silently dropped."""
        if others := args.keys() - self._known:
            say = self._say
            names = ", ".join(self._names)
            raise BadArgument(
                say("note", text=say("unexpected", path=min(others)[:100]), note=say("expected_names", names=names))
            )

    def text(self, args: dict[str, Any], name: str, *, limit: int) -> str:
        """Empty if it is absent."""
        text = "" if args.get(name) is None else as_text(args[name])
        if len(text) > limit:
            raise BadArgument(self._say("outbound_too_long", path=name, limit=limit))
        return text
