"""Why a subscription is not connected, and why a message started no task."""

SENTENCES = {
    "starters_need_admin": ("schedules and subscriptions need the role admin", "查看定时任务和订阅需要 admin 角色"),
    "subscription_unreachable": ("The source cannot be reached.", "无法连接到消息源。"),
    "subscription_lost": ("The connection was lost.", "连接已中断。"),
    "subscription_silent": ("The source does not answer.", "消息源没有响应。"),
    "subscription_closed": ("The source closed the connection.", "消息源关闭了连接。"),
    "subscription_login": ("The source refused the login.", "消息源拒绝了登录。"),
    "subscription_tls": ("The TLS handshake failed. Check the certificates.", "TLS 握手失败，请检查证书。"),
    "subscription_credential": ("Its credential cannot be used.", "无法使用其凭据。"),
    "subscription_send_failed": ("Its first message, send, cannot be made.", "无法生成首条消息（send）。"),
    "subscription_refused": ("The source refused the subscription.", "消息源拒绝了订阅。"),
    "subscription_missing": ("The queue or exchange does not exist. Create it.", "队列或交换机不存在，请先创建。"),
    "subscription_no_stream": (
        "No JetStream stream stores this subject. Create one.",
        "没有 JetStream 流存储该主题，请先创建。",
    ),
    "subscription_several_streams": (
        "Several streams store this subject. Give each one a trigger of its own.",
        "有多个流存储该主题，请为每个流单独配置触发器。",
    ),
    "subscription_stream_appeared": (
        "A stream now stores this subject, and is read from here on.",
        "该主题现已由流存储，此后将从流中读取。",
    ),
    "subscription_catching_up": (
        "It reconnects for the messages that did not fit in memory.",
        "正在重新连接，以获取内存中未能容纳的消息。",
    ),
    "message_not_json": ("It is not JSON.", "消息不是 JSON。"),
    "message_too_large": ("It is over 8 MiB.", "消息超过 8 MiB。"),
    "message_trimmed": (
        "It was deleted from the stream before its task was stored.",
        "任务保存之前，消息已从流中删除。",
    ),
    "message_overflow": (
        "Messages came faster than they could be stored, and some were dropped.",
        "消息到达过快，来不及保存，部分已被丢弃。",
    ),
    "message_refused": ("The trigger could not start its task.", "触发器无法启动任务。"),
}
