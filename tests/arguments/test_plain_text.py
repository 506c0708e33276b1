"""Text where base64 is wanted."""

import pytest

from agent_reach.catalog.importers.openapi.keywords import takes_base64

ENCODED = {"type": "string", "contentEncoding": "base64"}


@pytest.mark.parametrize(("given", "sent"), [("text:你好\n", "5L2g5aW9Cg=="), ("text:", ""), ("TODO", "TODO")])
async def test_only_marked_text_is_encoded(open_reach, upstream, given, sent):
    files = {"type": "array", "items": {"type": "object", "properties": {"content": ENCODED}}}
    schema = {"type": "object", "properties": {"content": ENCODED, "note": {"type": "string"}, "files": files}}
    reach = await open_reach(upstream.write("save", args=schema, gate="none"))
    await reach.call("save", {"content": given, "note": given})
    await reach.call("save", {"files": [{"content": given}]})
    assert [each.json for each in upstream.received] == [
        {"content": sent, "note": given},
        {"files": [{"content": sent}]},
    ]
    listed = next(tool for tool in reach.tools("mcp") if tool["name"] == "save")["inputSchema"]["properties"]
    assert ('"text:"' in listed["content"]["description"], "description" in listed["note"]) == (True, False)


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({"format": "byte"}, True),
        ({"contentEncoding": "base64"}, True),
        ({"description": "content must be base64 encoded"}, True),
        ({"description": "The new file content, using Base64 encoding."}, True),
        ({"description": "文件内容，Base64编码"}, True),
        ({"description": "The content (may be base64 encoded)"}, False),
        ({"description": "A URL or a base64-encoded image"}, False),
        ({"description": "At most 64 characters"}, False),
    ],
)
def test_a_document_says_that_a_value_is_base64(keys, expected):
    assert takes_base64(keys) is expected
