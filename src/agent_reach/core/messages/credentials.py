"""Why a credential could not be put on a request."""

SENTENCES = {
    "variable_unset": (
        "no value is set for {names}; the gateway's owner must add it to the .env beside the configuration",
        "{names} 尚未设置；请网关管理员将其写入配置文件旁的 .env",
    ),
    "still_pending": (
        "{why}. The call is still pending, so approve it again then",
        "{why}。该调用仍在等待，届时请再次批准",
    ),
    "credential_user": ("the caller has no credential {name} of their own", "调用者没有自己的凭据 {name}"),
    "credential_unfit": ("the credential {name} does not fit this request: {why}", "凭据 {name} 无法用于此请求：{why}"),
    "credential_header": ("the header {name} would hold a control character", "请求头 {name} 将含有控制字符"),
    "token_failed": ("no token could be had for the credential {name}: {why}", "无法为凭据 {name} 获取令牌：{why}"),
    "token_late": ("its server did not answer in time", "其服务器未及时响应"),
    "token_absent": ("the reply held no usable token", "响应中没有可用的令牌"),
}
