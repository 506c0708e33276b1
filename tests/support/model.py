"""A scripted model behind each wire protocol. Like the real servers, it refuses a history that is out of order."""

import json
from dataclasses import dataclass, field
from itertools import count

from support.model_streams import STREAMS
from support.upstream import Answer

KEY = "key-of-the-model-4417"


@dataclass
class Calls:
    """A turn of `(name, args)` calls. With `id`, every call has that id. `stop` is `length` or `filter`."""

    calls: tuple
    id: str | None = None
    stop: str | None = None
    text: str | None = None


def calls(*pairs, **keys):
    return Calls(pairs, **keys)


def call(name, **args):
    return calls((name, args))


@dataclass
class Asked:
    """A request, in no protocol's form."""

    body: dict
    headers: object
    tools: list = field(default_factory=list)
    results: list = field(default_factory=list)

    @property
    def text(self):
        return json.dumps([self.system, self.messages], ensure_ascii=False)

    @property
    def system(self):
        return self.body.get("system") or self.body.get("instructions", "")

    @property
    def messages(self):
        return self.body.get("messages") or self.body["input"]

    @property
    def offered(self):
        return [name for name in self.tools if not name.startswith("reach_")]


class Model:
    """Each turn is given once and the last from then on: text, Calls, an Answer, or a function of the Asked.

    A request without tools asks for a note, and gets `note`. With `thought`, a function of the turn's number, each
    turn comes with that reasoning, and a history in which one has lost it is refused.
    """

    def __init__(self, upstream, *turns, protocol="openai", note="the notes so far", thought=None):
        self._thought = thought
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
        read, write = _PROTOCOLS[self.protocol]
        asked = Asked(request.json, request.headers)
        try:
            read(request.path, asked, bool(self._thought))
        except AssertionError as error:
            return Answer({"error": {"message": f"invalid request: {error}"}}, 400)
        (self.turns if asked.tools else self.notes).append(asked)
        script = self._script if asked.tools else [self.note]
        turn = script.pop(0) if len(script) > 1 else script[0]
        turn = turn(asked) if callable(turn) else turn
        if isinstance(turn, Answer):
            return turn
        turn = Calls((), text=turn) if isinstance(turn, str) else turn
        made = [(turn.id or f"call_{next(self._ids)}", *pair) for pair in turn.calls]
        reply = write(turn.text, made, turn.stop, self._thought and self._thought(len(self.turns)))
        return STREAMS[self.protocol](reply) if asked.body.get("stream") else reply


def _read_openai(path, asked, thinks):
    assert path == "/model/v1/chat/completions", path
    asked.tools = [tool["function"]["name"] for tool in asked.body.get("tools", [])]
    waiting = []
    seen = []
    messages = asked.body["messages"]
    for at, message in enumerate(messages):
        if message["role"] == "tool":
            assert waiting and message["tool_call_id"] == waiting.pop(0), "a result without its call"
            asked.results.append(message["content"])
            continue
        assert not waiting, "a call without its result"
        assert message["role"] != "user" or messages[at - 1]["role"] != "tool", "a user message follows a result"
        made = message.get("tool_calls", [])
        assert not (thinks and made) or message["reasoning_content"], "a turn has lost its reasoning"
        assert made or message["content"], "an empty message"
        assert all(isinstance(json.loads(each["function"]["arguments"]), dict) for each in made), "bad arguments"
        waiting = [each["id"] for each in made]
        seen += waiting
    assert not waiting and len(seen) == len(set(seen)), "a call without its result, or an id used twice"


def _read_anthropic(path, asked, thinks):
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
        assert not (thinks and waiting) or blocks[0]["type"] == "thinking", "a turn has lost its reasoning"
        seen += waiting
    assert message["role"] == "user" and len(seen) == len(set(seen)), "the user is not last, or an id is used twice"


def _read_responses(path, asked, thinks):
    assert path == "/model/v1/responses" and asked.body["store"] is False, path
    asked.tools = [tool["name"] for tool in asked.body.get("tools", [])]
    waiting = []
    before = None
    for item in asked.body["input"]:
        kind = item.get("type")
        if kind == "function_call":
            assert not thinks or before in ("reasoning", "message", "function_call"), "a turn has lost its reasoning"
            waiting.append(item["call_id"])
        elif kind == "function_call_output":
            assert waiting and item["call_id"] == waiting.pop(0), "a result without its call"
            asked.results.append(item["output"])
        else:
            assert not waiting, "a call without its result"
        before = kind
    assert not waiting, "a call without its result"


def _as_text(args):
    return args if isinstance(args, str) else json.dumps(args)


def _openai(text, made, stop, thought):
    message = {"role": "assistant", "content": text, **({"reasoning_content": thought} if thought else {})}
    for call_id, name, args in made:
        function = {"name": name, "arguments": _as_text(args)}
        message.setdefault("tool_calls", []).append({"id": call_id, "type": "function", "function": function})
    reason = {"length": "length", "filter": "content_filter"}.get(stop, "tool_calls" if made else "stop")
    return {
        "object": "chat.completion",
        "choices": [{"index": 0, "message": message, "finish_reason": reason}],
        "usage": {"prompt_tokens": 11, "completion_tokens": 7},
    }


def _anthropic(text, made, stop, thought):
    blocks = [{"type": "thinking", "thinking": thought, "signature": "c2lnbmVk"}] if thought else []
    blocks += [{"type": "text", "text": text}] if text else []
    blocks += [{"type": "tool_use", "id": call_id, "name": name, "input": args} for call_id, name, args in made]
    return {
        "id": "msg_1",
        "type": "message",
        "role": "assistant",
        "model": "scripted",
        "content": blocks,
        "stop_reason": {"length": "max_tokens", "filter": "refusal"}.get(stop, "tool_use" if made else "end_turn"),
        "usage": {"input_tokens": 11, "output_tokens": 7},
    }


def _responses(text, made, stop, thought):
    items = [{"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": thought}] if thought else []
    if text:
        items.append({"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]})
    for call_id, name, args in made:
        items.append({"type": "function_call", "call_id": call_id, "name": name, "arguments": _as_text(args)})
    return {
        "object": "response",
        "status": "incomplete" if stop else "completed",
        "incomplete_details": stop and {"reason": {"length": "max_output_tokens", "filter": "content_filter"}[stop]},
        "error": None,
        "output": items,
        "usage": {"input_tokens": 11, "output_tokens": 7},
    }


_PROTOCOLS = {
    "openai": (_read_openai, _openai),
    "responses": (_read_responses, _responses),
    "anthropic": (_read_anthropic, _anthropic),
}
