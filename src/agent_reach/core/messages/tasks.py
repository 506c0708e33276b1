"""Why a task is where it is."""

SENTENCES = {
    "step_failed": ("step {step} failed: {why}", "步骤 {step} 失败：{why}"),
    "step_unknown": (
        "step {step} may have happened; resolve {id}, then resume",
        "步骤 {step} 结果未知，请先核实 {id} 再继续",
    ),
    "step_when": ("its when gave neither true nor false", "when 的结果不是 true 或 false"),
    "step_items": ("its for_each gave no list of at most {limit} items", "for_each 的结果不是不超过 {limit} 项的列表"),
    "step_until": ("its until did not hold within {seconds:g} s", "{seconds:g} 秒内 until 条件未满足"),
    "step_missed": (
        "{path} was left out, since an earlier output lacks its field",
        "之前的输出中没有所需的字段，因此省略了 {path}",
    ),
    "no_undo": (
        "step {step} was done and has no compensation; undo it by hand, then resume. The cause: {why}",
        "步骤 {step} 已执行且没有补偿操作，请人工撤销后继续。起因：{why}",
    ),
    "undo_failed": ("step {step} could not be undone: {why}", "无法撤销步骤 {step}：{why}"),
    "task_cancelled": ("the task was cancelled", "任务已取消"),
    "prompt_cancelled": (
        "the task was cancelled after its model had written; see its trace, undo that by hand, then resume",
        "任务已取消，但模型已执行过写操作；请查看调用链，人工撤销后继续",
    ),
    "task_output_large": (
        "the output is over 1 MiB and is not kept here; fetch each step's raw result",
        "输出超过 1 MiB，未在此保存，请分别获取各步骤的原始结果",
    ),
    "prompt_interrupted": (
        "the gateway stopped while the model was working; see its trace",
        "模型工作期间网关停止，请查看调用链",
    ),
    "task_waits": ("A step of {tool} waits for a person. {step}", "{tool} 的一个步骤在等待人工处理。{step}"),
    "task_waits_tail": (
        "Any earlier steps are done. Do not call it again; reach_status gives the outcome (action_id {id}).",
        "之前如有步骤，均已完成。请勿重复调用，可用 reach_status 查询结果（action_id {id}）。",
    ),
    "task_undone": (
        "Its task has ended, and its writes were undone or left to a person.",
        "任务已结束，其写操作已撤销或交由人工处理。",
    ),
}
