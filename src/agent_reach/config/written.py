"""Where YAML looks like a number but can only mean text, it is kept as written: `1.10` is not `1.1`."""

import yaml

_TEXT = "tag:yaml.org,2002:str"
_FLOAT = "tag:yaml.org,2002:float"
_INT = "tag:yaml.org,2002:int"
#: Below these the keys are another system's, so `version` and `query` mean nothing special.
_FOREIGN = {"body", "bind", "args", "input", "input_schema", "parameters", "args_schema", "output_schema"}
_SENT_AS_TEXT = {"version", "headers", "query"}
_VALUES_OF_A_SCHEMA = {"enum", "const", "default", "examples"}


def keep_as_written(root: yaml.Node) -> None:
    """Changes the tags in a document that has been composed and not yet constructed."""
    seen = set()
    waiting: list[tuple[yaml.Node, bool, tuple[str, ...]]] = [(root, True, ())]
    while waiting:
        node, ours, tags = waiting.pop()
        if isinstance(node, yaml.ScalarNode):
            node.tag = _TEXT if node.tag in tags else node.tag
        elif (id(node), ours, tags) not in seen:  # an anchor may be used many times, or hold itself
            seen.add((id(node), ours, tags))
            if isinstance(node, yaml.SequenceNode):
                waiting += [(item, ours, tags) for item in node.value]
                continue
            members = {key.value: value for key, value in node.value if isinstance(key, yaml.ScalarNode)}
            of_text = "type" in members and members["type"].value == "string"
            for key, value in members.items():
                if of_text and key in _VALUES_OF_A_SCHEMA:
                    waiting.append((value, False, (_FLOAT, _INT)))
                elif ours and key in _SENT_AS_TEXT:
                    waiting.append((value, False, (_FLOAT,)))
                else:
                    # An object in a query is sent as JSON, with its numbers.
                    passed = () if isinstance(value, yaml.MappingNode) and key != "<<" else tags
                    waiting.append((value, ours and key not in _FOREIGN, passed))
