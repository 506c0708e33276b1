"""The `soap` channel."""

SENTENCES = {
    "soap_fault": ("SOAP fault {code}", "SOAP 错误 {code}"),
    "soap_missing": ("{path} is required", "缺少 {path}"),
    "soap_unknown": ("{path} is not expected here; the names are: {names}", "此处不接受 {path}，可用的名称：{names}"),
    "soap_choice": ("give exactly one of: {names}", "以下各项须且只须提供一项：{names}"),
    "soap_type": ("{path} must be of the type {kind}", "{path} 的类型必须是 {kind}"),
    "soap_range": ("{path} is out of range ({bound} {limit})", "{path} 超出范围（{bound} {limit}）"),
    "soap_null": (
        "{path} cannot be sent as null, since the service does not take nil there",
        "{path} 无法以 null 发送，服务在此处不接受 nil",
    ),
    "soap_character": ("{path} holds a character that XML cannot carry", "{path} 含有 XML 无法表示的字符"),
}
