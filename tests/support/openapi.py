"""Parts of OpenAPI documents, and what a model is shown of a tool."""

from email import message_from_bytes, policy

FORM = "application/x-www-form-urlencoded"
MULTIPART = "multipart/form-data"
FORMATS = ("mcp", "openai", "anthropic", "gemini")


def request_body(value, *media_types, **keys):
    content = {each: {"schema": value, **keys} for each in media_types or ["application/json"]}
    return {"requestBody": {"required": True, "content": content}}


def parameter(name, place="query", value=None, **keys):
    return {"name": name, "in": place, "schema": value or {"type": "string"}, **keys}


def listed(reach, form="mcp", name="op"):
    tool = next(tool for each in reach.tools(form) if (tool := each.get("function", each))["name"] == name)
    return tool.get("inputSchema") or tool.get("input_schema") or tool["parameters"]


def parts_of(sent):
    head = f"Content-Type: {sent.headers['Content-Type']}\n\n".encode()
    return message_from_bytes(head + sent.body, policy=policy.HTTP).get_payload()
