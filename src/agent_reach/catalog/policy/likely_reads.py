"""Finds the POST operations whose words say that they only read. They stay writes until their owner says otherwise."""

import re

from agent_reach.catalog.acting import acts
from agent_reach.core.names import spell_out
from agent_reach.core.tool import Tool

#: `query` is not among them, since a query language may write.
_READING = re.compile(r"(?:\w+ )?(?:read|list|count|search|find|get|filter|paginate)\b|.* (?:list|count|search)$")
_READING_IN_CHINESE = re.compile(r"(?:分页)?(?:查询|获取|搜索|统计)|.*(?:列表|详情)$")
_ALSO_WRITING = re.compile(r"\b(?:or|and|create|add|update|set|delete|remove|save)\b")


def looks_like_a_read(tool: Tool) -> bool:
    if tool.risk != "write" or (tool.execution or {}).get("method") != "POST":
        return False
    name = spell_out(tool.name)
    summary = tool.description.partition("\n")[0]
    says_read = _READING.match(name) or _READING_IN_CHINESE.match(summary)
    return bool(says_read) and not _ALSO_WRITING.search(name) and not acts(tool.name, summary)
