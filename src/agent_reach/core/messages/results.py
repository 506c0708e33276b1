"""The words around a result."""

SENTENCES = {
    "done": ("Done.", "已完成。"),
    "no_result": ("The result is empty.", "结果为空。"),
    "partial": ("This is only a part: the source has more.", "这只是一部分，数据源还有更多。"),
    "page_of": ("This is only a part: {count} of {total}.", "这只是一部分：共 {total} 条，本页 {count} 条。"),
    "last_page": ("This is the last page: {count} of {total}.", "这是最后一页：共 {total} 条，本页 {count} 条。"),
    "full_page": ("This may be only a part: the source may have more.", "这可能只是一部分，数据源可能还有更多。"),
    "next_args": ("For the next page, repeat the call with {args}", "要获取下一页，请改用以下参数再次调用：{args}"),
    "long_cursor": (
        "The cursor of the next page is too long to show here; it is in the whole reply.",
        "下一页的游标过长，无法在此显示；它在完整响应中。",
    ),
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
    "output_unchecked": (
        "the reply was not checked against its output_schema, which would take more than {limit} s",
        "未按 output_schema 检查响应，因为检查需要超过 {limit} 秒",
    ),
    "strays": ("the reply strays from its output_schema: {why}", "响应与 output_schema 不符：{why}"),
    "file": ("File: {name} {url}", "文件：{name} {url}"),
    "rows": ("{count} rows", "共 {count} 行"),
    "entries": ("{count} keys", "共 {count} 个键"),
    "only_row": ("1 row, with these fields", "共 1 行，字段如下"),
    "every_row": ("In every row: ", "各行相同："),
    "other_columns": ("Other columns: ", "其他列："),
    "other_fields": ("Other fields: ", "其他字段："),
    "empty_fields": ("Empty: ", "为空："),
    "columns": ("Over all these rows:", "全部各行的统计："),
    "range": ("{low} to {high}", "{low} 至 {high}"),
    "distinct": ("{count} distinct", "{count} 个不同值"),
    "empty_cells": ("{count} empty", "{count} 个为空"),
    "nested_cells": ("{count} with nested values", "{count} 个含嵌套值"),
    "first_rows": ("The first {count}:", "前 {count} 行："),
    "text_part": (
        "Text of {count} characters, from {start} to {end}:",
        "文本共 {count} 个字符，第 {start} 至 {end} 个：",
    ),
    "text_ends": (
        "Text of {count} characters, from {start} to its end:",
        "文本共 {count} 个字符，第 {start} 个至结尾：",
    ),
    "text_begins": ("{path} ({count} characters) begins: ", "{path}（共 {count} 个字符）开头为："),
    "read_on": (
        "The text goes on. To read on call reach_raw {example}",
        "文本未完。可用 reach_raw 继续阅读：{example}",
    ),
    "more_fields": (
        "Not every field is shown. For any part call reach_raw {example}",
        "未显示全部字段。可用 reach_raw 获取任意部分：{example}",
    ),
    "more_rows": (
        "Cut short. For the other rows call reach_raw {example}",
        "内容已截断。其余各行可用 reach_raw 获取：{example}",
    ),
    "more_keys": (
        "Cut short. For the other keys call reach_raw {example}",
        "内容已截断。其余各键可用 reach_raw 获取：{example}",
    ),
    "past_the_end": (
        "offset {offset} is past the end: there are {count} characters",
        "offset {offset} 超出了末尾：共 {count} 个字符",
    ),
    "null_in_list": (
        "The query gives null. The reply is a list of {count} rows, so begin with [0] or [*].",
        "查询结果为 null。响应是一个 {count} 行的列表，请以 [0] 或 [*] 开头。",
    ),
    "null_in_object": ("The query gives null. The reply has the keys {keys}", "查询结果为 null。响应的键有：{keys}"),
    "truncated": (
        "Cut short. For any part call reach_raw {example}",
        "内容已截断。可用 reach_raw 获取任意部分：{example}",
    ),
    "withheld": ("The result is shown only to those who may call {tool}.", "只有可调用 {tool} 的人才能查看结果。"),
}
