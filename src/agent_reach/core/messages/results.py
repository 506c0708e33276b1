"""The words around a result."""

SENTENCES = {
    "done": ("Done.", "已完成。"),
    "no_result": ("The result is empty.", "结果为空。"),
    "partial": ("This is only a part: the source has more.", "这只是一部分，数据源还有更多。"),
    "rule_failed": ("result.{rule} was skipped: {why}", "已跳过 result.{rule}：{why}"),
    "rule_missed": (
        "result.{rule} reads {expression}, but the reply has no such field",
        "result.{rule} 读取了 {expression}，但响应中没有该字段",
    ),
    "select_missed": (
        "What the tool looks for is not in the reply. For the whole reply call reach_raw {example}",
        "响应中没有该工具要取的内容。可用 reach_raw 获取完整响应：{example}",
    ),
    "only_accepted": (
        "The request was only accepted (HTTP 202): the work may not be done yet, and may still fail.",
        "请求仅被受理（HTTP 202）：操作可能尚未完成，也可能失败。",
    ),
    "reply_location": ("Location: {value}", "位置（Location）：{value}"),
    "reply_content_range": ("Range: {value}", "范围：{value}"),
    "reply_next_page": ("Next page: {value}", "下一页：{value}"),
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
