"""What `reach_search` and `reach_schema` say about a tool."""

SENTENCES = {
    "risk_is_read": ("reads", "只读"),
    "risk_is_write": ("writes", "写操作"),
    "risk_is_dangerous": ("dangerous", "危险操作"),
    "risk_is_forbidden": ("forbidden", "禁止的操作"),
    "gate_waits": ("waits for a person's yes", "需人工确认"),
    "schema_more": ("More: {call}", "更多：{call}"),
    "schema_shortened": ("Shortened. More: {call}", "已缩略。更多：{call}"),
    "more_arguments": ("{count} more arguments{names}: {call}", "另有 {count} 个参数{names}：{call}"),
    "no_such_part": ('there is no "{step}" in {place}; it has: {names}', "{place} 中没有“{step}”；其中有：{names}"),
    "past_the_part": ("offset must be under {length}", "offset 必须小于 {length}"),
    "part_goes_on": ("It goes on: {call}", "后续内容：{call}"),
}
