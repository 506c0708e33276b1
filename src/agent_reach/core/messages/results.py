"""The words around a result."""

SENTENCES = {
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
