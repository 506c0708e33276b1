"""Commands, files, websockets, and bytes that are not text."""

SENTENCES = {
    "cli_option": ('{path} cannot start with "-"', "{path} 不能以“-”开头"),
    "cli_empty": ("{path} cannot be empty", "{path} 不能为空"),
    "cli_empty_list": (
        "{path} is an empty list, so there is nothing to act on: name at least one item, or do not make this call",
        "{path} 是空列表，没有可操作的对象：请至少给出一项，否则不要发起此调用",
    ),
    "cli_null": (
        "{path} is null, which this command cannot be given: give it a value, or do not make this call",
        "{path} 为 null，无法传给此命令：请给出具体的值，否则不要发起此调用",
    ),
    "cli_word": (
        "{path} must be one word of letters, digits and _ . , : / @ + -",
        "{path} 不能为空，且只能包含字母、汉字、数字和 _ . , : / @ + -",
    ),
    "cli_words": (
        '{path} may hold only letters, digits, spaces and _ . , : / @ + -, with no word that starts with "-"',
        "{path} 只能包含字母、汉字、数字、空格和 _ . , : / @ + -，且空格之后不能是“-”",
    ),
    "cli_string": (
        "{path} cannot hold quotes, braces, a backslash or a control character",
        "{path} 不能包含半角引号、花括号、反斜杠或控制字符",
    ),
    "cli_no_start": ("{program} could not start ({why})", "无法启动 {program}（{why}）"),
    "cli_exit": ("exit code {code}", "退出码 {code}"),
    "cli_signal": ("the command was ended by signal {number}", "命令被信号 {number} 终止"),
    "local_nul": ("{path} cannot hold a NUL character", "{path} 不能包含 NUL 字符"),
    "local_too_long": ("{path} is longer than {limit} bytes", "{path} 超过 {limit} 字节"),
    "local_text": ("{path} is required, as text", "{path} 为必填项，且必须是文本"),
    "local_encoding": ("{path} holds a character that {encoding} lacks", "{path} 含有 {encoding} 无法表示的字符"),
    "local_cut": ("only the first {limit} MiB were kept", "只保留了前 {limit} MiB"),
    "file_outside": (
        'path must stay inside the folder: no leading "/", no "..", and no link that leads out',
        "path 必须位于该目录之内：不能以“/”开头，不能包含“..”，也不能是指向目录之外的链接",
    ),
    "file_no_name": ("path must name a file", "path 必须指向一个文件"),
    "file_private": ("path names one of the gateway's own files", "path 指向网关自身的文件"),
    "file_no_root": ("its folder cannot be opened ({why})", "无法打开其根目录（{why}）"),
    "file_not_found": ("there is no {path}", "{path} 不存在"),
    "file_not_plain": ("{path} is not an ordinary file", "{path} 不是普通文件"),
    "file_too_large": ("{path} is larger than {limit} MiB", "{path} 超过 {limit} MiB"),
    "file_failed": ("{path}: {why}", "{path}：{why}"),
    "file_empty": ("{path} is empty.", "{path} 是空文件。"),
    "file_declares_other": (
        "content declares the encoding {declared}, but the file's byte-order mark says {encoding}; declare that",
        "content 声明的编码是 {declared}，但该文件的字节顺序标记表明它是 {encoding}；请改为声明后者",
    ),
    "text_invalid": ("is not {encoding} text", "不是 {encoding} 文本"),
    "text_has_nul": (
        "is not {encoding} text: it holds NUL bytes, as UTF-16 without a byte-order mark does",
        "不是 {encoding} 文本：其中含有 NUL 字节，可能是不带字节顺序标记的 UTF-16",
    ),
    "text_damaged": (
        "has the byte-order mark of {encoding}, but is not {encoding} text throughout",
        "带有 {encoding} 的字节顺序标记，但不全是 {encoding} 文本",
    ),
    "text_unsupported": (
        "has the byte-order mark of {encoding}, which is not read by default",
        "带有 {encoding} 的字节顺序标记，默认不读取该编码",
    ),
    "text_unknown_encoding": ('names the unknown encoding "{encoding}"', "声明了未知的编码“{encoding}”"),
    "text_not_read": ("{path} {why}", "{path} {why}"),
    "text_needs_encoding": (
        "{path} {why}; a person must have it saved as UTF-8, or set this tool's encoding",
        "{path} {why}；需要人工将其改存为 UTF-8，或设置此工具的 encoding",
    ),
    "text_binary": (
        "{path} is not {encoding} text, so it is kept as a file.",
        "{path} 不是 {encoding} 文本，已作为文件保留。",
    ),
    "text_reply": ("it {why}", "其内容{why}"),
    "text_reply_kept": (
        "A reply came, but what it says is not known. It is kept as a file.",
        "已收到响应，但无法得知其内容，已作为文件保留。",
    ),
    "file_many": ("only the first {limit} entries are listed", "只列出了前 {limit} 项"),
    "websocket_handshake": (
        "the websocket was not accepted (HTTP {status})",
        "WebSocket 握手未被接受（HTTP {status}）",
    ),
    "websocket_closed": ("the websocket was closed with code {code}", "WebSocket 已关闭，关闭码 {code}"),
    "websocket_cut": ("collecting stopped at the tool's timeout", "已到工具的超时时间，停止接收"),
    "websocket_many": ("only the first {limit} messages were kept", "只保留了前 {limit} 条消息"),
}
