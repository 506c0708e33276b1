"""A scripted model behind either wire protocol. Like the real servers, it refuses a history that is out of order."""

import json
from dataclasses import dataclass, field
from itertools import count

from support.upstream import Answer

KEY = "key-of-the-model-4417"


@dataclass
class Calls:
    """A turn of `(name, args)` calls. With `id`, every call has that id."""

    calls: tuple
    id: str | None = None
    cut_short: bool = False


def calls(*pairs, **keys):
    return Calls(pairs, **keys)


def call(name, **args):
    return calls((name, args))


@dataclass
class Asked:
    """A request, in neither protocol's form."""

    body: dict
    headers: object
    tools: list = field(default_factory=list)
    results: list = field(default_factory=list)

    @property
    def text(self):
        return json.dumps([self.body.get("system", ""), self.body["messages"]], ensure_ascii=False)

    @property
    def offered(self):
        return [name for name in self.tools if not name.startswith("reach_")]


class Model:
    """Each turn is given once and the last from then on: text, Calls, an Answer, or a function of the Asked.

    A request without tools asks for a note, and gets `note`.
    """

    def __init__(self, upstream, *turns, protocol="openai", note="the notes so far"):
        self.protocol = protocol
        self.note = note
        self.turns = []
        self.notes = []
        self._script = list(turns)
        self._ids = count()
        self._url = f"{upstream.url}/model/v1"
        upstream.answer("model", self._respond)

    def settings(self, **keys):
        return {"protocol": self.protocol, "base_url": self._url, "name": "scripted", "api_key": KEY, **keys}

    def _respond(self, request):
        read, write = (_read_openai, _openai) if self.protocol == "openai" else (_read_anthropic, _anthropic)
        asked = Asked(request.json, request.headers)
        try:
            read(request.path, asked)
        except AssertionError as error:
            return Answer({"error": {"message": f"invalid request: {error}"}}, 400)
        (self.turns if asked.tools else self.notes).append(asked)
        script = self._script if asked.tools else [self.note]
        turn = script.pop(0) if len(script) > 1 else script[0]
        turn = turn(asked) if callable(turn) else turn
        if isinstance(turn, Answer):
            return turn
        if isinstance(turn, str):
            return write(turn, [], False)
        return write(None, [(turn.id or f"call_{next(self._ids)}", *pair) for pair in turn.calls], turn.cut_short)


def _read_openai(path, asked):
    assert path == "/model/v1/chat/completions", path
    asked.tools = [tool["function"]["name"] for tool in asked.body.get("tools", [])]
    waiting = []
    seen = []
    for message in asked.body["messages"]:
        if message["role"] == "tool":
            assert waiting and message["tool_call_id"] == waiting.pop(0), "a result without its call"
            asked.results.append(message["content"])
            continue
        assert not waiting, "a call without its result"
        made = message.get("tool_calls", [])
        assert made or message["content"], "an empty message"
        assert all(isinstance(json.loads(each["function"]["arguments"]), dict) for each in made), "bad arguments"
        waiting = [each["id"] for each in made]
        seen += waiting
    assert not waiting and len(seen) == len(set(seen)), "a call without its result, or an id used twice"


def _read_anthropic(path, asked):
    assert path == "/model/v1/messages" and asked.body["max_tokens"] and asked.headers["anthropic-version"], path
    asked.tools = [tool["name"] for tool in asked.body.get("tools", [])]
    waiting = []
    seen = []
    for at, message in enumerate(asked.body["messages"]):
        blocks = message["content"]
        assert blocks and message["role"] == ("user", "assistant")[at % 2], "roles must alternate"
        assert all(block["text"].strip() for block in blocks if block["type"] == "text"), "empty text"
        results = [block for block in blocks if block["type"] == "tool_result"]
        assert [block["tool_use_id"] for block in results] == waiting, "calls and results differ"
        assert blocks[: len(results)] == results, "results come first"
        asked.results += [block["content"] for block in results]
        waiting = [block["id"] for block in blocks if block["type"] == "tool_use"]
        seen += waiting
    assert message["role"] == "user" and len(seen) == len(set(seen)), "the user is not last, or an id is used twice"


def _openai(text, made, cut_short):
    message = {"role": "assistant", "content": text}
    for call_id, name, args in made:
        function = {"name": name, "arguments": args if isinstance(args, str) else json.dumps(args)}
        message.setdefault("tool_calls", []).append({"id": call_id, "type": "function", "function": function})
    reason = "length" if cut_short else "tool_calls" if made else "stop"
    return {
        "object": "chat.completion",
        "choices": [{"index": 0, "message": message, "finish_reason": reason}],
        "usage": {"prompt_tokens": 11, "completion_tokens": 7},
    }


def _anthropic(text, made, cut_short):
    uses = [{"type": "tool_use", "id": call_id, "name": name, "input": args} for call_id, name, args in made]
    return {
        "type": "message",
        "role": "assistant",
        "content": uses or [{"type": "text", "text": text}],
        "stop_reason": "max_tokens" if cut_short else "tool_use" if made else "end_turn",
        "usage": {"input_tokens": 11, "output_tokens": 7},
    }
