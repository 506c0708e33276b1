import runpy
import shutil
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[1] / "examples"


def completion(request):
    """Asks for the stock with a sloppy argument, then repeats what the tool said."""
    last = request.json["messages"][-1]
    call = {"id": "c1", "type": "function", "function": {"name": "query_stock", "arguments": '{"SKU": 87234}'}}
    said = {"content": last["content"]} if last["role"] == "tool" else {"content": None, "tool_calls": [call]}
    choice = {"index": 0, "message": {"role": "assistant", **said}, "finish_reason": "stop"}
    return {"id": "r", "object": "chat.completion", "created": 1, "model": "m", "choices": [choice]}


@pytest.mark.parametrize("example", ["with_openai", "with_pydantic_ai", "with_langchain"])
async def test_a_framework_calls_through_the_gateway(upstream, tmp_path, monkeypatch, example):
    upstream.answer("v1", completion)
    upstream.answer("stock", {"available": 42})
    shutil.copy(EXAMPLES / "config.yaml", tmp_path)
    monkeypatch.chdir(tmp_path)
    for name, value in {
        "OPENAI_BASE_URL": f"{upstream.url}/v1",
        "OPENAI_API_KEY": "k",
        "SHOP_URL": upstream.url,
    }.items():
        monkeypatch.setenv(name, value)
    assert await runpy.run_path(f"{EXAMPLES}/{example}.py")["main"]("How many of 87234?") == "available: 42"
    assert [each.path for each in upstream.got("stock")] == ["/stock/87234"]
