"""Arguments that would not arrive as they were given."""

SENTENCES = {
    "empty_list": (
        "{path} has an empty list, which cannot be sent and would then restrict nothing; name at least one item",
        "{path} 含有空列表，空列表无法发送，请求将因此不受它限制；请至少给出一项",
    ),
    "empty_list_unread": (
        "{path} is an empty list, which the service would read as no {path} at all. "
        "If it chooses what to act on, give at least one item, or make no call",
        "{path} 是空列表，服务会将其视为未提供 {path}。如果它用于选择操作对象，请至少提供一项，否则不要调用",
    ),
    "null_unsent": (
        "{path} cannot be sent as null, and the request would mean something else without it; give it a value",
        "{path} 不能以 null 发送，而省略它会改变请求的含义；请给出具体的值",
    ),
    "filter_missing": (
        "{path} gives nothing, and the request would mean something else without it",
        "{path} 没有取到值，而缺少它会改变请求的含义",
    ),
    "null_refused": (
        "{path} cannot be null; give it a value, or leave it out if the request is not about it",
        "{path} 不能为 null；请给出具体的值，若与本次请求无关则省略它",
    ),
    "null_dropped": (
        "{paths} cannot be null and was left out, so nothing was cleared.",
        "{paths} 不能为 null，已省略，因此没有清空任何内容。",
    ),
    "empty_refused": (
        "{path} cannot be empty; give it a value, or leave it out if the request is not about it",
        "{path} 不能为空；请给出具体的值，若与本次请求无关则省略它",
    ),
    "empty_dropped": (
        "{paths} cannot be empty and was left out of the request.",
        "{paths} 不能为空，已从请求中省略。",
    ),
    "default_instead": (
        "{paths} cannot be empty or null, so the request has its default.",
        "{paths} 不能为空或 null，请求中改用其默认值。",
    ),
    "never_sent": ("{path} is never sent by this tool, so it cannot be given", "该工具不会发送 {path}，因此不能传入"),
    "mask_given": (
        "{path} holds *** in place of a value that was hidden; give the real value, or leave it out",
        "{path} 中的 *** 只是被隐藏值的掩码；请给出真实的值，或省略它",
    ),
}
