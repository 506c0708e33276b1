"""Why a search found a tool."""

SENTENCES = {
    "why_name": ("it has that name", "名称一致"),
    "why_words": ("shares the words {words}", "包含词语 {words}"),
    "why_characters": ("shares only single characters or a common verb", "仅有个别字或常见动词相同"),
    "no_tool_fits": ("No tool fits this. Say so, rather than force one.", "没有合适的工具。请如实说明，不要勉强调用。"),
    "found_tools": ("Call one by its name, or through reach_call.", "可按名称直接调用，或通过 reach_call 调用。"),
    "nested_call": ("reach_call cannot call itself; name the tool", "reach_call 不能调用自身，请给出工具名"),
    "why_meaning": ("near in meaning ({nearness:.2f})", "语义相近（{nearness:.2f}）"),
}
