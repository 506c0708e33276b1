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
    "rpc_metadata": (
        "gRPC carries a credential only as headers of plain ASCII text",
        "gRPC 只能以纯 ASCII 文本的请求头携带凭据",
    ),
}
