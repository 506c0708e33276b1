"""A trace, and its replay."""

WORDS = {
    "call_count": ("Calls: {n}", "{n} 次调用"),
    "automatic": ("made by the gateway", "由网关发起"),
    "event_search": ("Search for tools", "搜索工具"),
    "event_model_turn": ("The model's turn", "模型回合"),
    "event_model_note": ("Earlier messages condensed", "早先的消息已压缩"),
    "event_model_error": ("The model failed", "模型出错"),
    "event_chat_end": ("Reply", "回复"),
    "tokens": ("{n} tokens", "{n} 个 token"),
    "offered": ("Offered", "候选工具"),
    "chose": ("Called", "调用了"),
    "no_match": ("no tool fits", "没有合适的工具"),
    "replay": ("Replay", "重放"),
    "replay_about": (
        "What today's configuration would do with the same calls. Nothing is sent.",
        "按当前配置重新判定这些调用，不会发送任何请求。",
    ),
    "then": ("Then", "当时"),
    "now": ("Now", "现在"),
    "without_arguments": ("No arguments.", "没有参数。"),
}
