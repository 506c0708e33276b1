"""What is wrong with one key of a tool's declaration. Each sentence follows the key's name, or its field's label."""

SENTENCES = {
    "key_missing": ("is required", "必须填写"),
    "key_not_mapping": ("must be a mapping of keys to values", "必须是键值映射"),
    "key_not_list": ("must be a list", "必须是列表"),
    "key_bad_character": ("holds a character that is not allowed", "含有不允许的字符"),
    "key_too_long": ("must have at most {max_length} characters", "最多 {max_length} 个字符"),
    "key_too_small": ("must be greater than {gt:g}", "必须大于 {gt:g}"),
    "key_not_number": ("must be a number", "必须是数字"),
    "key_invalid": ("{why}", "填写有误（{why}）"),
    "key_bad_template": (
        'an expression cannot be read; a template has {{{{ args.order_id }}}}, or {{{{ args."order no." }}}}',
        '表达式无法解析，模板中应写成 {{{{ args.order_id }}}}；中文名称要加引号，如 {{{{ args."订单号" }}}}',
    ),
    "key_at_sign": ('cannot hold "@", which parts a name from its version', "不能包含“@”，它用于分隔名称和版本"),
    "key_reserved": (
        '"{name}" starts with {prefix}, which is kept for built-in tools',
        "“{name}”以 {prefix} 开头，该前缀仅供内置工具使用",
    ),
    "key_configured": (
        '"{name}" belongs to the configuration and cannot be changed here',
        "“{name}”已被配置文件中的工具使用，不能在这里修改",
    ),
    "key_alias_taken": ('"{name}" is an alias of the tool {tool}', "“{name}”已是工具 {tool} 的别名"),
    "key_secret": (
        "a registered tool is stored as it is, so it cannot hold a secret; name a credential",
        "注册的工具会原样保存，因此不能包含密钥，请改用凭据名称",
    ),
    "key_saved_meanwhile": (
        "someone else saved this tool at the same moment; save again to see what they changed",
        "有人同时保存了此工具，再次保存即可看到对方的修改",
    ),
    "key_newest_broken": (
        "its newest version, {version}, is broken, and that version's gate and roles hold for this one too",
        "其最新版本 {version} 已失效，而此版本须遵循该版本的审批方式和角色",
    ),
    "key_no_tool": ('there is no tool named "{name}"', "没有名为“{name}”的工具"),
    "key_no_credential": ('there is none named "{name}"', "配置中没有名为“{name}”的凭据"),
    "key_other_host": ('"{name}" does not list {host} in its hosts', "凭据“{name}”的 hosts 中没有 {host}"),
    "key_not_url": (
        "must be a URL that starts with {plain}:// or {secure}://",
        "必须是以 {plain}:// 或 {secure}:// 开头的网址",
    ),
    "key_slot_in_host": (
        "an argument cannot stand in the host; put it in the path or the query",
        "参数不能出现在主机名中，请放在路径或查询串里",
    ),
    "key_no_argument": ('there is no argument named "{name}"', "没有名为“{name}”的参数"),
    "key_no_variable": ('"{name}" is not a name that a template sees', "模板中不能使用“{name}”"),
    "key_braces": ("{written} would stay as it is; write {proper}", "{written} 不会被替换，请写成 {proper}"),
    "key_never_sent": (
        '"{name}" is never sent, though a person would take it for part of the call; use it in execution, or remove it',
        "“{name}”不会被发送，审批人却会以为它是调用的一部分；请在请求中使用它，或将其删除",
    ),
    "key_misfit": ("{value} is not {kind}, so it could never be given", "{value} 不是{kind}，因此永远无法传入"),
    "key_a_date": ("a date (YYYY-MM-DD)", "日期（YYYY-MM-DD）"),
    "key_a_date-time": ("a date and time (YYYY-MM-DDThh:mm:ss+hh:mm)", "日期和时间（YYYY-MM-DDThh:mm:ss+hh:mm）"),
    "key_meant": ('; did you mean "{name}"?', "，是否指“{name}”？"),
}
