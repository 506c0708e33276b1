"""The fields of a call's result, and correcting it."""

WORDS = {
    "result_asked": ("If it happened, its task needs these from the result", "如已生效，任务需要结果中的以下内容"),
    "needed_by": ("For {steps}", "用于 {steps}"),
    "needed_to_undo": ("To undo it", "用于撤销"),
    "result_rest": ("Rest of the result", "其余结果"),
    "result_rest_about": ("Optional: a JSON object", "选填：JSON 对象"),
    "result_not_found": ("I cannot find the fields marked * now", "暂时查不到带 * 的内容"),
    "result_missing": (
        "Give {name}, or tick that you cannot find it.",
        "请填写“{name}”，或勾选暂时查不到。",
    ),
    "result_misfit": ("{name} must be {kind}.", "“{name}”必须是{kind}。"),
    "json_number": ("a number", "数字"),
    "json_boolean": ("yes or no", "是或否"),
    "json_array": ("a JSON array", " JSON 数组"),
    "json_object": ("a JSON object", " JSON 对象"),
    "correct": ("Correct the result", "更正结果"),
    "correct_about": (
        "Its task is paused, so what was found can still be corrected. Both answers stay on record.",
        "所属任务仍在暂停，可以更正核实结果。两次答复都会保留在记录中。",
    ),
    "to_task": ("Go to the task to resume it", "前往任务以继续"),
}
