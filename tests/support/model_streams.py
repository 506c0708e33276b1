"""A whole reply of each protocol, as the events in which its vendor streams it."""

import json

from support.upstream import Answer


def sse(*events, named=False):
    """An event is data, or text that is sent as it is."""
    lines = []
    for each in events:
        name = f"event: {each['type']}\n" if named else ""
        lines.append(f"{name}data: {each if isinstance(each, str) else json.dumps(each)}\n\n")
    return Answer("".join(lines).encode(), headers={"Content-Type": "text/event-stream"})


def chunk(delta, finish_reason=None):
    choice = {"index": 0, "delta": delta, "finish_reason": finish_reason}
    return {"id": "c", "object": "chat.completion.chunk", "created": 1, "model": "m", "choices": [choice]}


def pieces(text):
    return [text[at : at + 3] for at in range(0, len(text or ""), 3)]


def openai_stream(reply):
    (choice,) = reply["choices"]
    message = choice["message"]
    deltas = [{"role": "assistant", "content": ""}]
    deltas += [{key: each} for key in ("reasoning_content", "content", "refusal") for each in pieces(message.get(key))]
    for index, call in enumerate(message.get("tool_calls", [])):
        deltas.append({"tool_calls": [{**call, "index": index, "function": {**call["function"], "arguments": ""}}]})
        for piece in pieces(call["function"]["arguments"]):
            deltas.append({"tool_calls": [{"index": index, "function": {"arguments": piece}}]})
    usage = {**chunk({}), "choices": [], "usage": reply["usage"]}
    return sse(*map(chunk, deltas), chunk({}, choice["finish_reason"]), usage, "[DONE]")


def anthropic_stream(reply):
    events = [{"type": "message_start", "message": {**reply, "content": [], "stop_reason": None}}]
    for index, block in enumerate(reply["content"]):
        if block["type"] == "tool_use":
            start = {**block, "input": {}}
            deltas = [{"type": "input_json_delta", "partial_json": each} for each in pieces(json.dumps(block["input"]))]
        else:
            fields = [key for key in ("text", "thinking", "signature") if key in block]
            start = {**block, **dict.fromkeys(fields, "")}
            parts = [
                (key, each) for key in fields for each in ([block[key]] if key == "signature" else pieces(block[key]))
            ]
            deltas = [{"type": f"{key}_delta", key: each} for key, each in parts]
        events.append({"type": "content_block_start", "index": index, "content_block": start})
        events += [{"type": "content_block_delta", "index": index, "delta": each} for each in deltas]
        events += [{"type": "content_block_stop", "index": index}, {"type": "ping"}]
    events.append({"type": "message_delta", "delta": {"stop_reason": reply["stop_reason"]}, "usage": reply["usage"]})
    return sse(*events, {"type": "message_stop"}, named=True)


def responses_stream(reply):
    events = [{"type": "response.created", "response": {**reply, "status": "in_progress", "output": []}}]
    for index, item in enumerate(reply["output"]):
        words = "".join(part.get("text", "") for part in item.get("content", []))
        events += [
            {"type": "response.output_text.delta", "output_index": index, "delta": each} for each in pieces(words)
        ]
        events.append({"type": "response.output_item.done", "output_index": index, "item": item})
    return sse(*events, {"type": f"response.{reply['status']}", "response": reply}, named=True)


STREAMS = {"openai": openai_stream, "responses": responses_stream, "anthropic": anthropic_stream}
