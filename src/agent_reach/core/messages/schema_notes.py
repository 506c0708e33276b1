"""What the gateway adds to the descriptions in a tool's schema."""

SENTENCES = {
    "note_in_order": ("In order: {places}.", "依次为：{places}。"),
    "note_must_match": ("Must match the regular expression", "必须匹配正则表达式"),
    "note_keys_match": ("Keys may match the regular expression {patterns}", "键可以匹配正则表达式 {patterns}"),
    "note_must_not_fit": ("Must not fit: {schema}", "不得符合：{schema}"),
    "note_example": ("Example: {values}", "示例：{values}"),
    "note_plain_text": (
        'To have plain text encoded for you, put "{mark}" before it.',
        '如需由网关编码纯文本，请在文本前加上 "{mark}"。',
    ),
    "note_file": (
        "A file's text, or a data: URL, which can name it: data:text/csv;name=a.csv;base64,YSxi.",
        "文件的文本，或一个 data: URL（可带文件名）：data:text/csv;name=a.csv;base64,YSxi。",
    ),
    "note_body": ("The body, as {media_type}.", "请求体，格式为 {media_type}。"),
    "note_needed_in_body": ("Required, unless no body is sent.", "必填，除非不发送请求体。"),
    "note_json_patch": ("A JSON Patch: operations, applied in order.", "JSON Patch：按顺序执行的一组操作。"),
    "note_patch_path": ("A JSON Pointer, such as /tags/0.", "JSON Pointer，如 /tags/0。"),
    "note_patch_value": ("For add, replace and test.", "用于 add、replace 和 test。"),
    "note_patch_from": ("For move and copy.", "用于 move 和 copy。"),
    "note_merge_patch": (
        "Only the fields to change. Null removes a field. A list replaces the whole list.",
        "只需给出要修改的字段。null 表示删除该字段。列表会整体替换原列表。",
    ),
    "note_strategic_patch": (
        "Only the fields to change. Null removes a field. "
        "A list whose items have a key, such as a name, is merged by that key.",
        "只需给出要修改的字段。null 表示删除该字段。各项带有键（如名称）的列表按该键合并。",
    ),
}
