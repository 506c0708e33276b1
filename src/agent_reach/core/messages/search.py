"""Why a search found a tool."""

SENTENCES = {
    "why_name": ("it has that name", "名称一致"),
    "why_words": ("shares the words {words}", "包含词语 {words}"),
    "why_characters": ("shares only single characters", "仅有个别字相同"),
    "why_meaning": ("near in meaning ({nearness:.2f})", "语义相近（{nearness:.2f}）"),
}
