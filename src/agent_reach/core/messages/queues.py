"""What a message broker did with a message."""

SENTENCES = {
    "queue_published": (
        "The broker accepted the message for {target} (message id {id}).",
        "消息队列已接收发往 {target} 的消息（消息 ID {id}）。",
    ),
    "queue_unroutable": (
        "no queue or stream takes messages for {target}",
        "没有队列或流接收发往 {target} 的消息",
    ),
    "queue_unheard": (
        "Nobody is subscribed to {target}, so no device received the message.",
        "{target} 没有订阅者，因此没有设备收到该消息。",
    ),
    "queue_refused": ("the broker refused the message", "消息队列拒绝了该消息"),
    "queue_some_refused": (
        "a queue refused the message, and others may have taken it",
        "有队列拒绝了该消息，其他队列可能已接收",
    ),
    "queue_no_ack": ("the answer was not a stream's acknowledgement", "收到的响应不是流的确认"),
    "queue_no_stream": (
        "no JetStream stream stores {target}, so only a plain subscriber can have the message, and none confirms it",
        "没有 JetStream 流存储 {target}，消息只可能被普通订阅者收到，而普通订阅者不会确认",
    ),
    "queue_no_vhost": (
        "{host} has no such virtual host, or this user may not use it",
        "{host} 上没有该虚拟主机，或该用户无权使用",
    ),
    "queue_too_large": ("the message must be at most {limit} bytes", "消息不能超过 {limit} 字节"),
}
