"""What the guards say when they stop or change a call."""

SENTENCES = {
    "rate_limited": ("it is over its rate limit", "已超过调用频率限制"),
    "at_capacity": ("it already has {limit} calls in flight", "已有 {limit} 个调用正在进行"),
    "caller_at_capacity": (
        "this caller already has {limit} or more calls of it in flight",
        "该调用方已有至少 {limit} 个对它的调用正在进行",
    ),
    "too_many_pending": (
        "too many of this caller's calls are waiting for a person (at most {limit}, and {of_agent} for all the "
        "users of one agent)",
        "该调用方等待人工处理的调用过多（上限 {limit} 个，同一智能体的所有用户合计 {of_agent} 个）",
    ),
    "too_many_pending_tail": (
        "Ask the user to have the waiting calls approved or rejected, and only then call again.",
        "请让用户先批准或拒绝等待中的调用，之后再调用。",
    ),
    "too_many_requests": (
        "this caller already has {limit} requests open; wait for some to end, or close some",
        "该调用方已有 {limit} 个未结束的请求；请等待部分请求结束，或关闭部分请求",
    ),
    "breaker_open": ("it has been failing and is given a rest", "近期连续失败，已暂停调用"),
    "locked": ("another call holds the lock {key}", "另一个调用正持有锁 {key}"),
    "still_busy": (
        "It was approved but not sent, since {why}. Approve it again later.",
        "已批准但未发送：{why}。请稍后再次批准。",
    ),
    "cached": ("This answer is from {seconds} s ago.", "这是 {seconds} 秒前的结果。"),
    "degraded": ("{fallback} answered in place of {tool}.", "此结果由 {fallback} 代替 {tool} 给出。"),
    "call_first": ("call {tools} first, in this session", "请先在本会话中调用 {tools}"),
    "ungrounded": (
        "{path} {value} has not appeared in this session; look it up with a tool rather than guess",
        "{path} 的值 {value} 未在本会话中出现过，请先用工具查询，不要猜测",
    ),
    "not_there": ("{tool} did not find what these arguments name; check them", "{tool} 未查到参数所指的对象，请核对"),
    "unchecked": ("{tool} could not be asked just now, so try again later", "暂时无法通过 {tool} 核实，请稍后重试"),
    "verified": (
        "Its reply was lost, but {tool} shows that it took effect.",
        "响应丢失，但经 {tool} 核实，操作已生效。",
    ),
}
