"""What became of a request."""

SENTENCES = {
    "running": (
        "It is being sent; reach_status gives the outcome (action_id {id}).",
        "正在发送，可用 reach_status 查询结果（action_id {id}）。",
    ),
    "remark_decision": ("{by} approved it, and wrote: {note}", "{by} 已批准，并留言：{note}"),
    "remark_resolution": ("{by} wrote: {note}", "{by} 留言：{note}"),
    "remark_correction": (
        "{by} corrected the earlier answer, and wrote: {note}",
        "{by} 更正了此前的答复，并留言：{note}",
    ),
    "remark_step_note": ("{by} wrote about {tool}: {note}", "{by} 就 {tool} 留言：{note}"),
    "failed": ("{tool} failed: {why}", "{tool} 调用失败：{why}"),
    "failed_unapplied": ("It did not take effect.", "操作未生效。"),
    "failed_partly": (
        "Some of its work may have been done; check that before calling it again.",
        "部分操作可能已执行，再次调用前请先核实。",
    ),
    "try_later": ("Try again later.", "请稍后重试。"),
    "try_in": ("Try again in {seconds} s.", "请在 {seconds} 秒后重试。"),
    "asked_to_wait": ("The system asked for a pause of {seconds} s.", "对方要求等待 {seconds} 秒。"),
    "busy": ("{tool} is busy: {why}", "{tool} 繁忙：{why}"),
    "unknown": ("{tool} was sent, but its outcome is unknown: {why}", "{tool} 已发送，但结果未知：{why}"),
    "unknown_tail": (
        "It may have happened. Do not call it again; a person must check (action_id {id}).",
        "操作可能已生效。请勿重复调用，需要人工核实（action_id {id}）。",
    ),
    "no_execution": ("it has no execution, so it cannot be called", "该工具没有配置 execution，无法调用"),
    "store_unavailable": ("the call could not be recorded", "无法记录此调用"),
    "outcome_unsaved": (
        "The store is unavailable, so this outcome is not on record yet.",
        "存储不可用，此结果尚未记录。",
    ),
    "unconfirmed": ("the store did not confirm that it took the call", "存储未确认是否已记录此调用"),
    "unconfirmed_call": ("the outcome of {tool} is unknown: {why}", "{tool} 的结果未知：{why}"),
    "unconfirmed_tail": (
        "It may be running, or waiting for a person. Do not call it again; reach_status gives the outcome once the "
        "store is back (action_id {id}).",
        "它可能正在执行或等待人工处理。请勿重复调用，存储恢复后可用 reach_status 查询结果（action_id {id}）。",
    ),
    "crashed": ("the gateway stopped while sending it", "网关在发送过程中停止"),
    "stalled": ("the gateway stalled before sending it", "网关在发送前停顿过久"),
    "internal": ("an internal error ({kind})", "内部错误（{kind}）"),
    "timeout": ("no answer within {seconds:g} s", "{seconds:g} 秒内没有响应"),
    "timeout_in_all": (
        "it reported progress, but had not finished within {seconds:g} s",
        "虽有进度报告，但 {seconds:g} 秒内仍未完成",
    ),
    "call_cancelled": ("its caller cancelled it", "调用方已取消该调用"),
    "unreachable": ("could not connect to {host}", "无法连接 {host}"),
    "untrusted": ("the TLS handshake with {host} failed", "与 {host} 的 TLS 握手失败"),
    "connection_lost": ("the connection was lost", "连接中断"),
    "request_text": (
        "the request's address or one of its headers holds a character that is not allowed",
        "请求的地址或某个请求头含有不允许的字符",
    ),
    "cut_off": ("the reply broke off", "响应中途中断"),
    "redirect": ("a redirect to {target} was not followed", "未跟随指向 {target} 的重定向"),
    "credential_host": ("the credential {name} may not be sent to {host}", "凭据 {name} 不能发送到 {host}"),
    "too_large": ("the reply is larger than {limit} MiB", "响应超过 {limit} MiB"),
    "unreadable": ("the reply could not be read ({why})", "无法读取响应（{why}）"),
    "over_rate": ("the service says that it is being called too often", "对方服务表示调用过于频繁"),
    "says_failed": ("the reply says that it failed", "响应表明请求失败"),
    "sign_in_page": (
        "the system answered with a sign-in page, so its credential may have run out",
        "对方返回了登录页面，凭据可能已失效",
    ),
    "web_page": ("the system answered with a web page where data was expected", "对方返回了网页，而不是预期的数据"),
    "only_a_page": (
        "the system answered with a web page, and only that page tells whether the work was done",
        "对方返回的是网页，操作是否完成须以该页面的内容为准",
    ),
    "no_code": ("the reply has no {code}", "响应中没有 {code}"),
    "code": ("code {code}", "错误码 {code}"),
}
