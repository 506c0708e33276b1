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
    "browser_domain": ("{host} is not in allowed_domains", "{host} 不在 allowed_domains 中"),
    "browser_blocked": (
        "requests to {hosts} were blocked, as outside allowed_domains",
        "发往 {hosts} 的请求不在 allowed_domains 中，已被拦截",
    ),
}
