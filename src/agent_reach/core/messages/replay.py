"""What a replay found, and what it could not judge."""

SENTENCES = {
    "replay_differs": ("Would differ", "会有不同"),
    "replay_same": ("Same as before", "与当时一致"),
    "replay_partly": ("Only partly judged", "仅判定了一部分"),
    "replay_judged": ("No change in: {names}.", "以下各项没有变化：{names}。"),
    "replay_unjudged": ("Not judged: {names}, since {why}.", "未能判定{names}：{why}。"),
    "replay_withheld": (
        "Calls that were not replayed, since you may not see their results: {n}.",
        "另有 {n} 次调用未重放，因为你无权查看其结果。",
    ),
    "replay_never": (
        "A replay never judges duplicates, limits, credentials, previews or what the other system would answer.",
        "重放不判定重复调用、各类限额、凭据、审批预览，以及对方系统会如何答复。",
    ),
    # What is compared
    "replay_fact_admission": ("whether it is let through", "是否放行"),
    "replay_fact_tool": ("the tool's version", "工具版本"),
    "replay_fact_risk": ("its risk", "风险"),
    "replay_fact_args": ("its arguments", "参数"),
    "replay_fact_gate": ("who says yes", "审批方式"),
    "replay_fact_execution": ("how it is sent", "发送方式"),
    "replay_fact_summary": ("its summary", "摘要"),
    # Why something was not judged
    "replay_why_arguments": (
        "the record does not hold the arguments as they were given",
        "记录中没有原样保存当时的参数",
    ),
    "replay_why_look_up": ("it depends on a look-up, which is not made again", "这取决于一次查询，而重放不会再次查询"),
    "replay_why_session": ("it depends on what the session had seen", "这取决于会话当时已有的内容"),
    "replay_why_stopped": (
        "the call was stopped by a check that is not run again",
        "当时拦下这次调用的检查不会在重放中执行",
    ),
    "replay_why_not_reached": ("the call ended before that", "这次调用在此之前就已结束"),
    "replay_why_raised": (
        "the approvals cap or a task's step may have decided that",
        "这可能是由审批上限或任务的某个步骤决定的",
    ),
    "replay_why_no_result": ("the call has no successful reply", "这次调用没有成功的返回结果"),
    "replay_why_not_ours": ("it was not made from the reply alone", "它并非仅由返回结果生成"),
    "replay_why_reply_gone": ("the reply is no longer kept", "返回结果已不再保留"),
    # Changes
    "replay_now_refused": ("It was let through, and would now be refused: {now}", "当时已放行，现在会被拒绝：{now}"),
    "replay_now_admitted": ("It would no longer be refused for this: {then}", "现在不会再因此被拒绝：{then}"),
    "replay_still_refused": (
        "It would still be refused, but now: {now}. Then it was: {then}",
        "仍会被拒绝，但原因变为：{now}。当时是：{then}",
    ),
    "replay_change_tool": ("It went to {then}, and would now go to {now}.", "当时调用的是 {then}，现在会调用 {now}。"),
    "replay_no_tool": ("no tool", "（无此工具）"),
    "replay_change_risk": ('Its risk was "{then}", and would now be "{now}".', "风险当时为“{then}”，现在为“{now}”。"),
    "replay_change_gate": (
        'Who says yes was "{then}", and would now be "{now}".',
        "审批方式当时为“{then}”，现在为“{now}”。",
    ),
    "replay_change_execution": (
        "It would be sent differently: its address, method or another key of its execution has changed.",
        "发送方式会有不同：地址、方法或其他执行设置已被修改。",
    ),
    "replay_change_summary": (
        "The agent would get another summary of the same reply.",
        "同样的返回结果，智能体会收到不同的摘要。",
    ),
    "replay_argument_changed": ("{name} was {then}, and would now be {now}.", "{name} 当时为 {then}，现在为 {now}。"),
    "replay_argument_added": ("{name} would now be sent too, as {now}.", "现在还会发送 {name}，值为 {now}。"),
    "replay_argument_dropped": (
        "{name} was {then}, and would now be left out.",
        "{name} 当时为 {then}，现在不会发送。",
    ),
}
