"""Why a task is where it is."""

SENTENCES = {
    "step_failed": ("step {step} failed: {why}", "步骤 {step} 失败：{why}"),
    "step_unknown": (
        "step {step} may have happened; resolve {id}, then resume",
        "步骤 {step} 结果未知，请先核实 {id} 再继续",
    ),
    "step_happened": ("step {step} happened; resume to go on", "步骤 {step} 已确认生效，可以继续"),
    "step_not_happened": (
        "step {step} did not happen; resume with retry sends it again",
        "步骤 {step} 已确认未生效；带 retry 继续可重新发送",
    ),
    "earlier_not_happened": (
        "an earlier step did not happen after all, so the task cannot complete",
        "之前的某个步骤被更正为未生效，任务无法完成",
    ),
    "resume_goes_on": (". A plain resume goes on without it", "。直接继续则跳过该步骤"),
    "resume_undoes": (". A plain resume undoes {steps}", "。直接继续将撤销 {steps}"),
    "resume_ends": (". A plain resume ends the task", "。直接继续将结束任务"),
    "step_lacks": (
        "step {step} happened, but later steps need {names} from its result; correct the result of {id}, or cancel",
        "步骤 {step} 已生效，但其结果缺少后续步骤所需的 {names}；请更正 {id} 的结果，或取消任务",
    ),
    "step_list_corrected": (
        "the list of step {step} was corrected after {count} of its old items had been sent; as many of the new items "
        "were not sent",
        "步骤 {step} 的列表被更正时，已有 {count} 个旧条目发出；同样数量的新条目因此未发送",
    ),
    "step_failed_in_error": (
        "step {step} was first found not to have happened, which ended the task; that finding was later corrected",
        "步骤 {step} 起初被确认为未生效，任务因此终止；该结果随后已被更正",
    ),
    "step_paused": ("step {step} waits for its own task, {id}, which is paused", "步骤 {step} 的子任务 {id} 已暂停"),
    "step_kept": ("what step {step} did was not undone", "步骤 {step} 所做的更改未被撤销"),
    "step_when": ("its when gave neither true nor false", "when 的结果不是 true 或 false"),
    "step_items": ("its for_each gave no list of at most {limit} items", "for_each 的结果不是不超过 {limit} 项的列表"),
    "task_over_cpu": (
        "the task's expressions and templates took more than {seconds} s of CPU; simplify them, or split the task",
        "任务的表达式和模板占用的 CPU 时间超过 {seconds} 秒；请简化表达式或拆分任务",
    ),
    "task_over_calls": (
        "the task made more than {calls} calls; poll less often, or split the task",
        "任务的调用超过 {calls} 次；请降低轮询频率或拆分任务",
    ),
    "task_over_size": (
        "the task's results came to more than {kept} MiB, or {history} MiB with its polls; read less in one task",
        "任务的结果超过 {kept} MiB（含轮询则为 {history} MiB）；请减少单个任务读取的数据",
    ),
    "task_too_large": (
        "a task's steps and input may come to {mib} MiB at most",
        "任务的步骤和输入合计不得超过 {mib} MiB",
    ),
    "too_many_tasks": (
        "this caller already has {limit} open tasks, or its agent {of_agent}; wait for some to end, or cancel some",
        "该调用方已有 {limit} 个未结束的任务，或其智能体已有 {of_agent} 个；请等待部分任务结束，或取消部分任务",
    ),
    "step_until": ("its until did not hold within {seconds:g} s", "{seconds:g} 秒内 until 条件未满足"),
    "step_missed": (
        "{path} was left out, since an earlier output lacks its field",
        "之前的输出中没有所需的字段，因此省略了 {path}",
    ),
    "no_undo": (
        "step {step} was done and has no compensation; undo it by hand and resume with skip, or resume to leave it. "
        "The cause: {why}",
        "步骤 {step} 已执行且没有补偿操作；请人工撤销后带 skip 继续，或直接继续以保留其更改。起因：{why}",
    ),
    "undo_failed": ("step {step} could not be undone: {why}", "无法撤销步骤 {step}：{why}"),
    "undo_lacks": (
        "its compensation needs {names} from its result. Correct that result, or undo the step by hand",
        "其结果缺少补偿操作所需的 {names}。请更正该结果，或人工撤销",
    ),
    "undo_unknown": (
        "step {step} may have been undone; resolve {id}, then resume",
        "步骤 {step} 的撤销结果未知，请先核实 {id} 再继续",
    ),
    "undo_happened": ("step {step} was undone; resume to undo the rest", "步骤 {step} 已确认撤销，继续可撤销其余步骤"),
    "undo_not_happened": (
        "step {step} was not undone; resume to try again, or undo it by hand and resume with skip",
        "步骤 {step} 已确认未撤销；继续可重试，或人工撤销后带 skip 继续",
    ),
    "undo_corrected": (
        "the result of step {step} was corrected; resume to undo it",
        "步骤 {step} 的结果已更正，继续即可撤销",
    ),
    "undo_needless": (
        "step {step} did not happen after all; resume to undo the rest",
        "步骤 {step} 被更正为未生效，继续可撤销其余步骤",
    ),
    "undone_with": (
        "it completed, but is a step of the task {id}, which did not",
        "此任务已完成，但它所属的任务 {id} 未能完成",
    ),
    "task_cancelled_by": ("the task was cancelled by {by}", "任务已被 {by} 取消"),
    "task_user_disabled": ("the task was cancelled, since {name} was disabled", "{name} 已被停用，任务因此取消"),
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
    "task_paused": ("{tool} is paused, and waits for a person: {why}", "{tool} 已暂停，等待人工处理：{why}"),
    "task_paused_tail": (
        "Some of its work may have happened. Do not call it again; reach_status gives the outcome (action_id {id}).",
        "其部分操作可能已生效。请勿重复调用，可用 reach_status 查询结果（action_id {id}）。",
    ),
    "task_left_none": ("Its task has ended, and changed nothing.", "任务已结束，未做任何更改。"),
    "task_left_undone": ("Its task has ended, and its writes were undone.", "任务已结束，其写操作已撤销。"),
    "task_left_kept": (
        "Its task has ended, but these writes were not undone: {steps}.",
        "任务已结束，但以下写操作未被撤销：{steps}。",
    ),
    # Why a task cannot be steered so
    "skip_or_retry": (
        "skip and retry are true or false, and only one may be true",
        "skip 和 retry 只能是 true 或 false，且不能同时为 true",
    ),
    "not_yours_to_resume": ("only the task's user or an approver may resume it", "只有任务的用户或审批人可以继续任务"),
    "not_paused": ("this task is {state}, not paused", "此任务的状态是 {state}，并未暂停"),
    "task_ended": ("this task has already ended", "此任务已经结束"),
    "task_changed": ("this task has just changed; look at it again", "此任务刚刚发生变化，请重新查看"),
    "cannot_resume": ("this task cannot be resumed now: {why}", "此任务现在无法继续：{why}"),
    "cannot_skip": (
        "skip is for a write that could not be undone, and here {why}",
        "skip 仅用于无法撤销的写操作，而当前情况是：{why}",
    ),
    "cannot_retry": (
        "retry is for a step or a compensation that did not happen, and here {why}",
        "retry 仅用于未生效的步骤或补偿操作，而当前情况是：{why}",
    ),
    "already_resolved": (
        "{by} has already resolved this call. A result can be corrected only while its task is paused, and has not "
        "yet undone it or tried it again",
        "{by} 已核实此调用。只有在所属任务暂停、且尚未撤销或重试该调用时，才能更正其结果",
    ),
    "resolved_meanwhile": (
        "{by} has resolved this call in the meantime; read what they found",
        "{by} 已在此期间核实了此调用，请先查看其结果",
    ),
}
