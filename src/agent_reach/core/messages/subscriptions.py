"""Why a subscription is not connected, and why a message started no task."""

SENTENCES = {
    "starters_need_admin": ("schedules and subscriptions need the role admin", "查看定时任务和订阅需要 admin 角色"),
    "subscription_unreachable": ("The source cannot be reached.", "无法连接到消息源。"),
    "subscription_lost": ("The connection was lost.", "连接已中断。"),
    "subscription_silent": ("The source does not answer.", "消息源没有响应。"),
    "subscription_closed": ("The source closed the connection.", "消息源关闭了连接。"),
    "subscription_login": ("The source refused the login.", "消息源拒绝了登录。"),
    "subscription_vhost": (
        "The broker has no such virtual host, or this user may not use it. Check the path of url.",
        "该虚拟主机不存在，或该用户无权使用，请检查 url 的路径。",
    ),
    "subscription_tls": (
        "The TLS handshake failed. Check the certificates, and that the port speaks TLS.",
        "TLS 握手失败，请检查证书以及该端口是否启用了 TLS。",
    ),
    "subscription_credential": ("Its credential cannot be used.", "无法使用其凭据。"),
    "subscription_no_access": (
        "It takes no messages while its user is disabled. Enable them, or give the trigger another user.",
        "其用户已被停用，因此暂不接收消息。请重新启用该用户，或为触发器指定其他用户。",
    ),
    "subscription_send_failed": ("Its first message, send, cannot be made.", "无法生成首条消息（send）。"),
    "subscription_refused": ("The source refused the subscription.", "消息源拒绝了订阅。"),
    "subscription_missing": (
        "The queue or exchange does not exist, so what is sent to it is lost. Create it, and not as auto-delete.",
        "队列或交换机不存在，发往它的消息会丢失。请先创建，且不要设为自动删除（auto-delete）。",
    ),
    "subscription_not_a_stream": (
        "This key is not a Redis stream. Name another target, and publish with XADD. Its type is:",
        "该键不是 Redis 流。请改用其他 target，并用 XADD 发布消息。它的类型是：",
    ),
    "subscription_history": (
        "The stream already holds messages that may have been handled. In source, set start: newest to skip them, "
        "or start: oldest to start a task for each.",
        "流中已有可能处理过的消息。请在 source 中设置 start: newest 跳过它们，或 start: oldest 逐条启动任务。",
    ),
    "subscription_other_subject": (
        "A consumer of this name exists, and does not read exactly target. Give consumer another name. It reads:",
        "已存在同名消费者，但它读取的主题与 target 不一致。请为 consumer 换一个名称。它读取的是：",
    ),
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
    "message_published": (
        "It was sent with PUBLISH, and the gateway reads only the Redis stream. Use XADD. More like it go unrecorded.",
        "消息是用 PUBLISH 发送的，而网关只读取 Redis 流，请改用 XADD。此后的同类消息不再记录。",
    ),
    "message_retained": (
        "It was retained from before the subscription, and so is skipped with any others like it.",
        "这是订阅之前留下的保留消息，已与其他同类消息一并跳过。",
    ),
    "message_bad_expression": (
        "The trigger's when, input or prompt failed on it.",
        "触发器的 when、input 或 prompt 处理该消息时出错。",
    ),
    "message_bad_input": ("The task's input was refused.", "任务的输入被拒绝。"),
    "message_no_access": (
        "The trigger's user is disabled, or its agent may not act for them.",
        "触发器的用户已被停用，或其智能体无权代表该用户。",
    ),
    "message_failed": ("The gateway failed on it. Its log has the error.", "网关处理该消息时出错，详情见日志。"),
}
