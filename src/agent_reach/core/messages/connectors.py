"""What became of a call to a connector."""

SENTENCES = {
    "connector_raised": ("it raised {error}", "代码抛出异常 {error}"),
    "connector_error": ("the connector reported an error", "连接器报告了错误"),
    "connector_arguments": ("the connector refused the arguments", "连接器拒绝了这些参数"),
    "connector_sign_in": ("its request ended on a sign-in page", "其请求最终到达了登录页"),
    "connector_bad_status": ("its request was answered with HTTP {status}", "其请求得到的响应是 HTTP {status}"),
    "connector_empty_list": (
        "{name} is an empty list, which a query or a form cannot carry",
        "{name} 是空列表，无法通过查询字符串或表单发送",
    ),
    "connector_null": (
        "{name} is null, which a query or a form cannot carry",
        "{name} 为 null，无法通过查询字符串或表单发送",
    ),
    "connector_died": ("the connector's process ended", "连接器进程已退出"),
    "connector_garbled": ("the connector's process sent a message that is not valid", "连接器进程发送了无效消息"),
    "connector_no_start": ("the connector could not start ({why})", "连接器无法启动（{why}）"),
    "connector_no_worker": ("no process of the connector was ready in time", "连接器暂时没有可用的进程"),
    "connector_domain": ("{host} is not in allowed_domains", "{host} 不在 allowed_domains 中"),
    "connector_address": (
        "{host} resolves to an address that allowed_domains does not cover",
        "{host} 解析到的地址不在 allowed_domains 范围内",
    ),
    "connector_url": (
        "a URL must be http:// or https://, with a host and no login",
        "URL 必须以 http:// 或 https:// 开头，包含主机名且不含登录信息",
    ),
    "connector_method": ("the method must be one of {methods}", "请求方法必须是 {methods} 之一"),
    "connector_header": ("a header holds a character that is not allowed", "请求头含有不允许的字符"),
    "connector_request_size": ("the request is larger than {limit} MiB", "请求超过 {limit} MiB"),
}
