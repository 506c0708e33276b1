"""Secrets that must outlast a call."""

SENTENCES = {
    "no_key": (
        "it holds a secret, and the gateway has no key to keep that with; its owner must set REACH_SECRET_KEY",
        "其中含有机密值，而网关没有可用于加密保存的密钥；请管理员设置 REACH_SECRET_KEY",
    ),
    "other_key": (
        "it holds a secret that was stored under another key; give every node the same REACH_SECRET_KEY",
        "其中的机密值是用另一个密钥保存的；请为所有节点设置相同的 REACH_SECRET_KEY",
    ),
    "not_sendable": (
        "its arguments take a value that is hidden from this task, or only a part of a secret",
        "其参数引用了对该任务隐藏的值，或只引用了机密值的一部分",
    ),
}
