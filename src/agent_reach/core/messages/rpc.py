"""The `rpc` channel."""

SENTENCES = {
    "rpc_error": ("JSON-RPC error {code}", "JSON-RPC 错误 {code}"),
    "rpc_no_answer": ("the reply is not a JSON-RPC answer to this request", "响应不是对此请求的 JSON-RPC 应答"),
    "rpc_status": ("gRPC status {code}", "gRPC 状态 {code}"),
    "rpc_unreachable_tls": ("could not connect to {host} over TLS", "无法通过 TLS 连接 {host}"),
    "rpc_undescribed": (
        "the server's reflection did not describe {method} ({why}); check method, or set descriptor_set",
        "服务端反射未能描述 {method}（{why}）；请检查 method，或设置 descriptor_set",
    ),
    "rpc_unfit": ("the arguments do not fit {message}: {why}", "参数不符合 {message}：{why}"),
    "rpc_null": (
        "{path} cannot be sent as null: the service would read it as no {path} at all, and clear nothing",
        "{path} 无法以 null 发送：服务会将其视为未提供 {path}，不会清空任何内容",
    ),
    "rpc_fraction": ("{path} must be a whole number", "{path} 必须是整数"),
    "rpc_digits": (
        "{path} has more digits than the service's field holds (15 significant digits), and would be rounded",
        "{path} 的位数超过了服务字段能保存的位数（15 位有效数字），会被舍入",
    ),
    "rpc_rounded": (
        "the service takes {names} as a 32-bit float, so it was rounded to about 7 significant digits",
        "服务以 32 位浮点数接收 {names}，因此已舍入到约 7 位有效数字",
    ),
    "rpc_metadata": (
        "gRPC carries a credential only as headers of plain ASCII text",
        "gRPC 只能以纯 ASCII 文本的请求头携带凭据",
    ),
}
