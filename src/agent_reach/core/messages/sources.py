"""Sources of tools that run beside the gateway."""

SENTENCES = {
    "source_refused_you": (
        "its MCP server does not accept this person's account ({why})",
        "其 MCP 服务器不接受此人的账号（{why}）",
    ),
    "source_full": (
        "{limit} other people are using its MCP server just now",
        "当前已有 {limit} 人正在使用其 MCP 服务器",
    ),
    "source_stream_ended": ("the reply ended without an answer", "响应在给出结果之前就已结束"),
    "source_down": ("its server is not available", "其服务器不可用"),
    "source_changed": ("its server no longer offers it in the same form", "其服务器已不再以相同形式提供该工具"),
    "source_refused": ("its server reported an error", "其服务器报告了错误"),
    "source_asks": (
        "its server asked a question that this caller could not be asked, or did not answer",
        "其服务器提出了问题，但无法向此调用方提问，或调用方未作答",
    ),
    "source_went_on": ("It may have gone on without an answer: {why}.", "它可能在未得到答复的情况下继续执行：{why}。"),
    "source_needs": (
        "its server needs {what} from the client, which only `{what}: true` on its entry passes on",
        "其服务器需要客户端提供 {what}，只有在其配置项中设置 `{what}: true` 才会转发",
    ),
    "source_needs_page": (
        "its server wants the person to open a page first: {urls}",
        "其服务器要求用户先打开页面：{urls}",
    ),
    "source_keeps_asking": ("its server asked for input more than {limit} times", "其服务器请求输入超过 {limit} 次"),
    "source_questions_mixed": (
        "its server asked a question while several calls were open, without saying for which",
        "其服务器在多个调用进行期间提问，且未指明问题属于哪个调用",
    ),
    "source_needs_session": (
        "its server can ask its question only in a session, which later calls will have",
        "其服务器只能在会话中提问，之后的调用将使用会话",
    ),
    "source_no_roots": ("the client did not say what its roots are", "客户端未告知其根目录"),
    "source_is_asking": ("its server is waiting for another person's answer", "其服务器正在等待他人的答复"),
    "source_question": (
        'The MCP server "{server}" asks this. It is not a confirmation by the gateway.\n\n{message}',
        "MCP 服务器“{server}”提出以下问题，这不是网关的确认请求。\n\n{message}",
    ),
    "source_holds": (
        "its server is a gateway too, where the call is {status}",
        "其服务器也是一个网关，该调用在那里的状态为 {status}",
    ),
    "source_files": ("Its result is in the files.", "结果见附带的文件。"),
    "source_no_subscriptions": ("its server does not report changes to resources", "其服务器不报告资源的变更"),
    "why_cannot_wait": (
        "it needs a person's yes, which reading a resource or a prompt cannot wait for",
        "它需要人工同意，而读取资源或提示词无法等待",
    ),
    "source_part": ("A part of the reply ({kind}) could not be read.", "响应的一部分（{kind}）无法读取。"),
}
