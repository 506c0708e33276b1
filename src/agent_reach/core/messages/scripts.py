"""What a model is told of `reach_run`, and of a script that it ran."""

SENTENCES = {
    "script_about": (
        "Run a short script in plain Python (a subset) that makes many calls in one step, such as reading every page. "
        "`await call(tool, args)` gives a call's whole output as dicts and lists, or raises CallFailed. The last "
        "expression is the result, and you see only that. It may import json, re, random and datetime; it has no "
        "files, network or sleep, and at most {calls} calls. If a call needs a person's yes, the script waits, then "
        "goes on. Nothing is undone if it fails.",
        "运行一段简短的脚本（Python 的子集），一步完成多次调用，例如读完所有分页。"
        "`await call(tool, args)` 返回调用的完整输出（字典和列表），失败时抛出 CallFailed。"
        "最后一个表达式即结果，你只会看到它。可导入 json、re、random 和 datetime；"
        "不能访问文件和网络，不能 sleep，最多调用 {calls} 次。"
        "某次调用需要人工同意时，脚本会等待，之后继续。脚本失败时不会撤销任何操作。",
    ),
    "script_nested": (
        "a script cannot be run by another script, a task or a tool",
        "脚本不能由其他脚本、任务或工具来运行",
    ),
    "script_at_line": ("line {line}: {why}", "第 {line} 行：{why}"),
    "script_no_await": (
        "this call would never be made; put `await` before it",
        "此调用永远不会发出，请在它前面加上 `await`",
    ),
    "script_unawaited": (
        "{count} of its calls were never awaited, and so were not made",
        "有 {count} 个调用未被 await，因此没有发出",
    ),
    "script_raised": ("{error}", "{error}"),
    "script_raised_in_try": ("in the try block above it, {error}", "其上方的 try 块中发生 {error}"),
    "script_raised_unsupported": (
        "{error}. Scripts have a subset of Python: a method must be called where it is named, as in "
        "key=lambda k: counts[k]; a generator expression is a list; there is no del, yield or custom exception",
        "{error}。脚本只支持 Python 的子集：方法必须在引用处直接调用，如 key=lambda k: counts[k]；"
        "生成器表达式即列表；不支持 del、yield 和自定义异常",
    ),
    "script_last_of": ("{calls}, of which the last was {last}", "{calls}，其中最后一个是 {last}"),
    "script_cpu": (
        "it used up its {seconds} s of CPU; look for a loop that does not end",
        "已用完 {seconds} 秒的 CPU 时间，请检查是否有不会结束的循环",
    ),
    "script_memory": (
        "it used up its {mib} MiB of memory; ask for smaller pages, and keep only what it needs of each",
        "已用完 {mib} MiB 内存，请减小每页条数，并只保留需要的部分",
    ),
    "script_calls": (
        "it needs more than {calls} calls; ask for larger pages, or do the rest in another script",
        "所需调用超过 {calls} 次，请加大每页条数，或用另一个脚本完成其余部分",
    ),
    "script_outputs": ("its calls gave more than {mib} MiB in all", "各次调用的输出合计超过 {mib} MiB"),
    "script_result_large": ("its result is over {mib} MiB", "结果超过 {mib} MiB"),
    "script_result_unusable": (
        "its result must be made of dicts, lists, text and numbers: {error}",
        "结果只能由字典、列表、文本和数字构成：{error}",
    ),
    "script_diverged": (
        "when it was run again after its wait, it did not repeat its earlier calls, so it was stopped",
        "等待之后重新运行时，脚本没有重现此前的调用，因此已停止",
    ),
    "script_died": ("its sandbox stopped; the server's log says why", "脚本沙箱已停止，原因见服务器日志"),
    "script_off": ("scripts have been turned off", "脚本功能已关闭"),
    "script_unknown": (
        "the script's call to {tool} may have happened; it goes on once a person resolves {id}",
        "脚本对 {tool} 的调用可能已生效，人工核实 {id} 后脚本将继续",
    ),
    "script_workflow_paused": (
        "the script's call to {tool} is paused; it goes on once a person has seen to the task {id} and resumed it",
        "脚本对 {tool} 的调用已暂停，人工处理并继续任务 {id} 后脚本将继续",
    ),
    "script_unknown_tail": (
        "Do not run it again, nor repeat that call; reach_status gives the outcome (action_id {id}).",
        "请勿重新运行脚本，也不要重复该调用，可用 reach_status 查询结果（action_id {id}）。",
    ),
    "script_partial": ("it did not read to the last page of {tools}", "脚本没有读到 {tools} 的最后一页"),
    "script_printed": ("It printed: {text}", "脚本打印了：{text}"),
    "script_last_output": (
        "Its last call, {tool} ({id}), gave: {summary}",
        "最后一次调用 {tool}（{id}）的结果：{summary}",
    ),
    "script_writes": ("Its writes: {calls}.", "脚本的写操作：{calls}。"),
    "script_failed_calls": ("Its calls that failed: {calls}.", "失败的调用：{calls}。"),
    "script_no_result": (
        "To give a result, end the script with an expression outside any block. A script cannot pass on files.",
        "如需返回结果，最后一行应是不在任何代码块内的表达式。脚本无法传递文件。",
    ),
    "script_wrote_nothing": ("It changed nothing.", "脚本没有做出任何更改。"),
    "script_not_undone": (
        "Its writes were not undone; leave them out if you run it again.",
        "其写操作未被撤销，再次运行时请勿包含这些操作。",
    ),
    "script_asks": ("It is a call of this script:\n{code}", "此调用来自以下脚本：\n{code}"),
}
