"""The gateway's own sentences, in English and Chinese. A summary says what happened, then what to do."""

from typing import Literal

Language = Literal["en", "zh"]

SENTENCES: dict[str, tuple[str, str]] = {
    # Joining
    "and": ("; ", "；"),
    "comma": (", ", "、"),
    "or": (" or ", "或"),
    "warning": ("Warning: {text}", "警告：{text}"),
    "sentence": ("{text}. ", "{text}。"),
    "unsent": ("Nothing was sent.", "未发送任何请求。"),
    # Names
    "unknown_tool": ("There is no tool named {name}", "没有名为 {name} 的工具"),
    "nearest": ("the nearest are: {names}", "最接近的是：{names}"),
    "guessed": (
        "There is no tool named {name}; it was taken to mean {tool}.",
        "没有名为 {name} 的工具，已按 {tool} 处理。",
    ),
    # Rights
    "denied": ("{tool} is denied: {why}", "无权调用 {tool}：{why}"),
    "why_forbidden": ("it is forbidden", "该工具已被禁止"),
    "why_guest": ("{name} is a guest and may only read", "{name} 是访客，只能查询"),
    "why_role": ("{name} lacks the role {roles}", "{name} 没有 {roles} 角色"),
    "why_tools": ("it is not among the tools of {name}", "它不在 {name} 可用的工具之列"),
    "why_scopes": ("{name} may not reach {scope} data", "{name} 不能访问 {scope} 范围的数据"),
    "why_no_user": ("it can only be called for a user", "必须代表某位用户调用"),
    "why_no_department": ("{name} has no department", "{name} 没有所属部门"),
    "why_scope_arg": ("{arg} must be {value}", "{arg} 只能是 {value}"),
    "why_unbound": ("it needs a detail of the caller that is not known", "缺少该工具所需的调用者信息"),
    "why_gone": ("the caller is no longer known", "调用者已不存在"),
    # Arguments
    "arguments": ("the arguments", "参数"),
    "bad_json": ("the arguments are not a whole JSON object ({why})", "参数不是完整的 JSON 对象（{why}）"),
    "got": ("{text} (got {value})", "{text}（收到 {value}）"),
    "required": ("{path} is required", "缺少 {path}"),
    "unexpected": ("{path} is not an argument of this tool", "{path} 不是该工具的参数"),
    "expected_names": ("the arguments are: {names}", "可用参数：{names}"),
    "given_twice": ("{path} is given twice, also as {other}", "{path} 重复给出（另见 {other}）"),
    "type": ("{path} must be {types}", "{path} 必须是{types}"),
    "type_string": ("text", "文本"),
    "type_integer": ("an integer", "整数"),
    "type_number": ("a number", "数字"),
    "type_boolean": ("true or false", "布尔值"),
    "type_array": ("a list", "列表"),
    "type_object": ("an object", "对象"),
    "type_null": ("null", "空值"),
    "inexact": ("{path} has lost digits; send it as an integer", "{path} 已丢失精度，请以整数发送"),
    "enum": ("{path} must be one of {options}", "{path} 必须是以下之一：{options}"),
    "minimum": ("{path} must be at least {limit}", "{path} 不能小于 {limit}"),
    "maximum": ("{path} must be at most {limit}", "{path} 不能大于 {limit}"),
    "exclusiveMinimum": ("{path} must be more than {limit}", "{path} 必须大于 {limit}"),
    "exclusiveMaximum": ("{path} must be less than {limit}", "{path} 必须小于 {limit}"),
    "multipleOf": ("{path} must be a multiple of {limit}", "{path} 必须是 {limit} 的倍数"),
    "minLength": ("{path} must have at least {limit} characters", "{path} 至少需要 {limit} 个字符"),
    "maxLength": ("{path} must have at most {limit} characters", "{path} 最多 {limit} 个字符"),
    "minItems": ("{path} must have at least {limit} items", "{path} 至少需要 {limit} 项"),
    "maxItems": ("{path} must have at most {limit} items", "{path} 最多 {limit} 项"),
    "uniqueItems": ("{path} must not repeat an item", "{path} 不能有重复项"),
    "pattern": ("{path} must match {limit}", "{path} 必须匹配 {limit}"),
    "format": ("{path} must be a valid {limit}", "{path} 必须是有效的 {limit}"),
    "breaks_rule": ("{path} does not meet the schema's {rule}", "{path} 不符合 {rule} 规则"),
    "path_segment": ('{path} cannot be empty, "." or ".."', "{path} 不能为空，也不能是“.”或“..”"),
    "fixed_parameter": ("{path} is set by the tool and cannot be given", "{path} 由工具设定，不能传入"),
    "header_text": (
        "the header {name} cannot hold a line break or a control character",
        "请求头 {name} 不能包含换行或控制字符",
    ),
    "template_failed": ("the request cannot be built: {why}", "无法生成请求：{why}"),
    "holds_secret": (
        "the arguments hold a credential, which cannot be kept while the call waits",
        "参数中含有凭据，等待期间不能保存",
    ),
    # Duplicates
    "key_reused": (
        "this idempotency_key was used for another tool or other arguments; use a new key",
        "该 idempotency_key 已用于其他工具或参数，请换一个",
    ),
    "duplicate": ("This repeats an earlier call and was not sent again.", "与之前的调用相同，未再次发送。"),
    # People
    "pending_confirm": ("Waiting for {user} to confirm: {preview}", "等待 {user} 确认：{preview}"),
    "pending_approve": ("Waiting for an approver: {preview}", "等待审批：{preview}"),
    "pending_tail": (
        "Nothing has happened yet. Do not call it again; reach_status gives the outcome (action_id {id}).",
        "尚未执行任何操作。请勿重复调用，可用 reach_status 查询结果（action_id {id}）。",
    ),
    "rejected": ("{by} rejected this call", "{by} 拒绝了此调用"),
    "note": ("{text}: {note}", "{text}：{note}"),
    "expired": ("Nobody decided in time, so the call expired", "无人及时处理，调用已过期"),
    "changed": ("the tool has changed since this call was previewed; call it again", "预览之后工具已变更，请重新调用"),
    "settled_ok": ("{by} confirmed that it took effect.", "{by} 已确认操作生效。"),
    "settled_error": (
        "{by} confirmed that it did not take effect; it can be called again",
        "{by} 已确认操作未生效，可以重新调用",
    ),
    # Outcomes
    "running": (
        "It is being sent; reach_status gives the outcome (action_id {id}).",
        "正在发送，可用 reach_status 查询结果（action_id {id}）。",
    ),
    "failed": ("{tool} failed: {why}", "{tool} 调用失败：{why}"),
    "failed_unapplied": ("It did not take effect.", "操作未生效。"),
    "try_later": ("Try again later.", "请稍后重试。"),
    "try_in": ("Try again in {seconds} s.", "请在 {seconds} 秒后重试。"),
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
    "crashed": ("the gateway stopped while sending it", "网关在发送过程中停止"),
    "stalled": ("the gateway stalled before sending it", "网关在发送前停顿过久"),
    "internal": ("an internal error ({kind})", "内部错误（{kind}）"),
    "timeout": ("no answer within {seconds:g} s", "{seconds:g} 秒内没有响应"),
    "unreachable": ("could not connect to {host}", "无法连接 {host}"),
    "untrusted": ("the TLS handshake with {host} failed", "与 {host} 的 TLS 握手失败"),
    "connection_lost": ("the connection was lost", "连接中断"),
    "cut_off": ("the reply broke off", "响应中途中断"),
    "redirect": ("a redirect to {target} was not followed", "未跟随指向 {target} 的重定向"),
    "credential_host": ("the credential {name} may not be sent to {host}", "凭据 {name} 不能发送到 {host}"),
    "too_large": ("the reply is larger than {limit} MiB", "响应超过 {limit} MiB"),
    "unreadable": ("the reply could not be read ({why})", "无法读取响应（{why}）"),
    "no_code": ("the reply has no {code}", "响应中没有 {code}"),
    "code": ("code {code}", "错误码 {code}"),
    # Results
    "done": ("Done.", "已完成。"),
    "no_result": ("The result is empty.", "结果为空。"),
    "partial": ("This is only a part: the source has more.", "这只是一部分，数据源还有更多。"),
    "rule_failed": ("result.{rule} was skipped: {why}", "已跳过 result.{rule}：{why}"),
    "strays": ("the reply strays from its output_schema: {why}", "响应与 output_schema 不符：{why}"),
    "file": ("File: {name} {url}", "文件：{name} {url}"),
    "rows": ("{path}: {count} rows", "{path}：共 {count} 行"),
    "entries": ("{path}: {count} keys", "{path}：共 {count} 个键"),
    "columns": ("Columns:", "各列："),
    "range": ("{low} to {high}", "{low} 至 {high}"),
    "distinct": ("{count} distinct", "{count} 个不同值"),
    "empty_cells": ("{count} empty", "{count} 个为空"),
    "first_rows": ("First rows:", "前几行："),
    "long_text": ("Text of {count} characters, beginning:", "文本共 {count} 个字符，开头为："),
    "truncated": (
        "Cut short. For any part call reach_raw {example}",
        "内容已截断。可用 reach_raw 获取任意部分：{example}",
    ),
    "withheld": ("The result is shown only to those who may call {tool}.", "只有可调用 {tool} 的人才能查看结果。"),
}


class Say:
    """`say("expired")` is that sentence in the chosen language."""

    def __init__(self, language: Language = "en") -> None:
        self.language = language
        self._column = 1 if language == "zh" else 0

    def __call__(self, key: str, /, **values: object) -> str:
        return SENTENCES[key][self._column].format(**values)
