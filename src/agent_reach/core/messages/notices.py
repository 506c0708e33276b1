"""Email and push notifications."""

SENTENCES = {
    "outbound_login": ("{host} did not accept the login", "{host} 未接受登录"),
    "outbound_too_long": ("{path} must be at most {limit} characters", "{path} 不能超过 {limit} 个字符"),
    "email_address": (
        'to must be addresses such as "li@example.com" or "Li Lei <li@example.com>", parted by commas',
        "to 必须是邮箱地址，如“li@example.com”或“李雷 <li@example.com>”，多个地址用逗号分隔",
    ),
    "email_too_many": ("to must have at most {limit} addresses", "to 最多只能有 {limit} 个地址"),
    "email_not_allowed": ("this tool may not write to {addresses}", "该工具不允许向 {addresses} 发送邮件"),
    "email_one_line": ("subject must be one line of text", "subject 必须是单行文本"),
    "email_in_clear": (
        "{host} offers no TLS, so the password was not sent",
        "{host} 不支持 TLS，因此未发送密码",
    ),
    "email_refused": ("the mail server refused it (SMTP {code})", "邮件服务器已拒绝（SMTP {code}）"),
    "email_sent": (
        "The mail server accepted the message for {addresses}.",
        "邮件服务器已接收发给 {addresses} 的邮件。",
    ),
    "email_some_refused": (
        "it was not sent to {addresses}; do not send it again to the others",
        "未能发给 {addresses}；请勿向其他收件人重复发送",
    ),
    "push_sent": ("{service} accepted the notification.", "{service} 已接收该通知。"),
    "push_failed": ("{service} did not confirm the notification", "{service} 未确认该通知"),
    "push_refused": ("{service} refused the notification (code {code})", "{service} 拒绝了该通知（错误码 {code}）"),
    "push_web_page": (
        "{service} answered with a web page, such as a sign-in page, instead of a confirmation",
        "{service} 返回的是网页（如登录页），而不是确认",
    ),
    "push_reply_lost": ("it broke off, or is larger than 1 MiB", "响应中断或超过 1 MiB"),
    "push_unprepared": (
        "no request could be made from the {service} URL; check its recipients",
        "无法根据 {service} 的 URL 生成请求，请检查其中的接收方",
    ),
    "push_in_part": ("some recipients may have it, but then: {why}", "部分接收方可能已收到，但随后：{why}"),
}
