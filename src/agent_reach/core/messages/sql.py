"""The `sql` channel."""

SENTENCES = {
    "sql_about": (
        "{name} is one {product} SELECT. It may read only these tables:",
        "{name} 是一条 {product} SELECT 语句，只能读取以下表：",
    ),
    "sql_not_text": ("{name} must be a SELECT statement, as text", "{name} 必须是文本形式的 SELECT 语句"),
    "sql_only_select": (
        "the SQL must be one SELECT that only reads, with no INTO and no lock",
        "SQL 必须是一条只读的 SELECT 语句，不能带 INTO 或加锁",
    ),
    "sql_too_long": ("the SQL is longer than {limit} characters", "SQL 超过 {limit} 个字符"),
    "sql_unclosed": ("a {mark} in the SQL is never closed", "SQL 中的 {mark} 没有闭合"),
    "sql_syntax": (
        "the SQL could not be read near: {near}; correct it, or write it more plainly",
        "无法解析 SQL，问题在此附近：{near}；请改正或换一种更简单的写法",
    ),
    "sql_spelling": (
        "{text} is not allowed in the SQL; write plain SQL, with ordinary spaces, and quote an unusual name",
        "SQL 中不允许出现 {text}；请使用普通写法，用半角空格分隔，特殊的名称要加引号",
    ),
    "sql_table": (
        "the table {name} may not be read; use only: {tables}",
        "不能读取表 {name}；只能使用：{tables}",
    ),
    "sql_function": (
        "the function {name} may not be used; use only built-in functions that compute a value",
        "不能使用函数 {name}；只能使用仅做计算的内置函数",
    ),
    "sql_rejected": ("the database rejected the SQL: {why}", "数据库拒绝了该 SQL：{why}"),
    "sql_empty_list": ("{name} must have at least one item", "{name} 至少要有一项"),
    "sql_omitted": (
        "also give {names}; left out, it could set a column to NULL",
        "请同时提供 {names}；省略它可能会把某一列置为 NULL",
    ),
    "sql_sets_nothing": (
        "there is nothing to change; give at least one of: {names}",
        "没有要修改的内容；请至少提供其中一项：{names}",
    ),
    "sql_replaces": (
        "also give {names}; this tool replaces the whole row, so what is left out would be lost",
        "请同时提供 {names}；该工具会替换整行，省略的内容将会丢失",
    ),
    "sql_rounded": (
        "{name} has more digits than SQLite keeps here (15 significant digits), and would be rounded",
        "{name} 的位数超过了 SQLite 在此处能保留的位数（15 位有效数字），会被舍入",
    ),
    "sql_digits": (
        "{name} has more than the {limit} digits that MySQL can hold",
        "{name} 超过了 MySQL 能保存的 {limit} 位数字",
    ),
    "sql_nul": ("{name} cannot hold the character U+0000", "{name} 不能包含字符 U+0000"),
    "sql_huge": ("{name} does not fit in a 64-bit integer", "{name} 超出 64 位整数的范围"),
    "sql_exhausted": ("every connection to the database is in use", "数据库连接已全部占用"),
    "sql_read_only": (
        "{why} (a tool runs read-only unless its risk is write)",
        "{why}（risk 不是 write 的工具以只读方式运行）",
    ),
    "sql_replica": (
        "the database takes no writes at present, as during a failover: {why}",
        "数据库当前不接受写入（例如正在主从切换）：{why}",
    ),
    "sql_count": ("the statement changed {count} rows in all", "该语句共更改了 {count} 行"),
}
