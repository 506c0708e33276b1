"""What became of a browser's steps."""

SENTENCES = {
    "browser_missing": (
        "Chromium was not found; install it, or set executable",
        "未找到 Chromium，请安装或设置 executable",
    ),
    "browser_no_start": ("the browser could not start ({why})", "浏览器无法启动（{why}）"),
    "browser_not_ready": ("no browser was ready in time", "浏览器未能及时就绪"),
    "browser_step": ("step {number} ({kind}): {why}", "第 {number} 步（{kind}）：{why}"),
    "browser_no_element": ("nothing usable matched {selector} in time", "未能及时找到与 {selector} 匹配的可用元素"),
    "browser_url": ("the address must start with http:// or https://", "地址必须以 http:// 或 https:// 开头"),
    "browser_segment": (
        'a part of the address cannot be empty, "." or ".."',
        "地址中的路径段不能为空，也不能是“.”或“..”",
    ),
    "browser_empty_filter": (
        "{name} is empty or null, which would leave a blank in the address; give it a value",
        "{name} 为空或 null，会使地址中的对应部分留空，请提供具体的值",
    ),
    "browser_disabled": ("{selector} stayed disabled", "{selector} 一直处于禁用状态"),
    "browser_not_submitted": ("no submission was seen after {selector}", "操作 {selector} 后未发现任何提交"),
    "browser_invalid": (
        "the form failed the page's validation at {selector}",
        "操作 {selector} 时，表单未通过页面的校验",
    ),
    "browser_abandoned": ("the page did not wait for the answer to what it sent", "页面未等待所发请求的响应"),
    "browser_value_cut": ("the page cut short the value of {selector}", "页面截断了 {selector} 的值"),
    "browser_value_changed": ("the page changed the value of {selector}", "页面改变了 {selector} 的值"),
    "browser_sent_changed": (
        "the page submitted another value than was typed in {selector}",
        "页面提交的值与在 {selector} 中输入的不同",
    ),
    "browser_sign_in": ("the site answered with a sign-in page", "网站返回了登录页面"),
    "browser_page_says": ("the page says {text}", "页面提示 {text}"),
    "browser_dialog": ("the page's {kind} dialog said {text}", "页面的 {kind} 对话框提示 {text}"),
    "browser_more_dialogs": ("earlier dialogs left out: {count}", "另有 {count} 个更早的对话框未列出"),
    "browser_domain": ("{host} is not in allowed_domains", "{host} 不在 allowed_domains 中"),
    "browser_blocked": (
        "requests to {hosts} were blocked, as outside allowed_domains",
        "发往 {hosts} 的请求不在 allowed_domains 中，已被拦截",
    ),
}
