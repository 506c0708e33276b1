"""The substitutes under which arguments are listed when a model API would refuse their names."""

import re
from collections.abc import Iterable, Iterator, Mapping

from agent_reach.arguments.schema import SchemaNode
from agent_reach.arguments.walk import leading_name
from agent_reach.core.messages import Translator
from agent_reach.core.names import portable_argument

#: The names that every format lists as they are, except Gemini's.
LISTABLE = re.compile(r"[A-Za-z0-9_.\-]{1,64}")


def stand_ins_for(root: SchemaNode, implied: Iterable[str]) -> dict[str, str]:
    """Each substitute, with the name that it stands for. `implied` are the arguments that no schema declares."""
    names = {*_declared(root, 0), *implied}
    return {portable_argument(name): name for name in names if portable_argument(name) not in names}


def _declared(node: SchemaNode, depth: int) -> Iterator[str]:
    yield from node.properties
    for branch in node.branches if depth < 2 else ():
        yield from _declared(branch, depth + 1)


class StandInTranslator(Translator):
    """A translator whose sentences give an argument's substitute after its name."""

    def __init__(self, say: Translator, shown: Mapping[str, str]) -> None:
        """`shown` has the substitute for each name that the caller may know only by that."""
        super().__init__(say.language)
        self._shown = shown

    def __call__(self, key: str, /, **values: object) -> str:
        if "path" in values:
            values["path"] = self.label(str(values["path"]))
        return super().__call__(key, **values)

    def label(self, path: str) -> str:
        name = leading_name(path, self._shown)
        return path if name is None else f"{path} ({self._shown[name]}{path.removeprefix(name)})"
