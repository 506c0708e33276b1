"""Signing in, a person's own accounts, and who has access."""

WORDS = {
    # Signing in
    "sign_in": ("Sign in", "登录"),
    "sign_out": ("Sign out", "退出"),
    "sign_in_title": ("Sign in to Agent-Reach", "登录 Agent-Reach"),
    "tagline": ("Approve what agents ask to do, and see what they did.", "智能体做了什么、能做什么，由你掌握。"),
    "token": ("Your token", "你的令牌"),
    "token_hint": ("Whoever runs this gateway can give you one.", "可向网关管理员索取。"),
    "sign_in_wrong": ("Nobody holds that token. Check it and try again.", "令牌不正确，请核对后重试。"),
    "sign_in_agent": (
        "That token is an agent's. Only a person can sign in, with their own.",
        "这是智能体的令牌。请使用你本人的用户令牌登录。",
    ),
    "sign_in_stale": (
        "This page was out of date, or cookies are off. Please try again.",
        "页面已过期，或浏览器禁用了 Cookie，请重试。",
    ),
    "signed_out": (
        "You are signed out. What you typed here has not been saved.",
        "登录已失效，你在此填写的内容尚未保存。",
    ),
    "sign_in_again": ("Sign in again", "重新登录"),
    "sign_in_draft": (
        "Your sign-in had ended, so nothing was saved. Sign in again to get back to what you typed.",
        "登录已失效，未保存任何内容。重新登录后可回到你填写的内容。",
    ),
    "unsaved_restored": (
        "Your sign-in had ended, so nothing was saved. What you typed is below; check it and send it again.",
        "此前登录已失效，未保存任何内容。你填写的内容在下方，请核对后重新提交。",
    ),
    "unsaved_lost": (
        "A form was sent after its sign-in had ended, so nothing was saved. Its text was someone else's, or is gone.",
        "有表单在登录失效后提交，未保存任何内容。其内容属于他人，或已不再保留。",
    ),
    "someone_else": (
        "It was opened by someone else, and {name} has signed in on this browser since.",
        "该页面由他人打开，此后 {name} 已在此浏览器登录。",
    ),
    "sso": ("Sign in with your company account", "使用企业账号登录"),
    "or_token": ("or", "或"),
    "sso_down": (
        "Your company's sign-in cannot be reached. Try again, or use a token. If it lasts, tell an admin.",
        "暂时无法访问企业登录服务。请重试或使用令牌登录；若持续如此，请告知网关管理员。",
    ),
    "sso_stale": (
        "That sign-in took too long, or was begun in another browser. Please start again.",
        "此次登录已超时，或是在其他浏览器中发起的，请重新登录。",
    ),
    "sso_refused": ("You cannot sign in here.", "你无法登录本网关。"),
    "sso_failed": (
        "Your company's sign-in did not go through. If it happens again, show this to whoever runs the gateway.",
        "企业登录未能完成。若再次出现，请将此信息告知网关管理员。",
    ),
    # A person's own accounts
    "connections_about": (
        "Agents that act for you use these accounts, and nobody else's agents do.",
        "只有代表你的智能体才会使用这些账号。",
    ),
    "connections_empty": ("No system here takes your own account.", "没有需要使用你本人账号的系统。"),
    "connection_unused": ("No longer used by this gateway", "本网关已不再使用"),
    "connection_refused": ("Needs connecting again", "需要重新连接"),
    "connected": ("Connected", "已连接"),
    "not_connected": ("Not connected", "未连接"),
    "connected_now": (
        "Your {name} account is connected. You can go back to your agent, and ask it to try again.",
        "你的 {name} 账号已连接。可以回到智能体，让它重试。",
    ),
    "connect": ("Connect", "连接"),
    "connect_anew": ("Connect again", "重新连接"),
    "continue": ("Continue", "继续"),
    "disconnect": ("Disconnect", "断开连接"),
    "connect_title": ("Connect your {name} account", "连接你的 {name} 账号"),
    "connect_about": (
        "You are signed in here as {user}. Next, sign in to {host}. Calls made for {user} will use that account.",
        "你当前以 {user} 的身份登录。接下来请登录 {host}，之后代表 {user} 的调用都将使用该账号。",
    ),
    "connect_replaces": (
        "You connected an account at {at}. Connecting again replaces it.",
        "你已于 {at} 连接过账号，重新连接将替换它。",
    ),
    "connect_stale": (
        "That took too long, or was begun in another browser or sign-in. Nothing was connected; please start again.",
        "操作已超时，或是在其他浏览器或登录状态下发起的。未连接任何账号，请重新开始。",
    ),
    "connect_failed": (
        "Nothing was connected. If it happens again, show this to whoever runs the gateway.",
        "未连接任何账号。若再次出现，请将此信息告知网关管理员。",
    ),
    "connect_here": ("Connect your account", "连接你的账号"),
    "through": ("answered in {client}", "通过 {client} 答复"),
    "leaving": ("Taking you to {name}…", "正在前往 {name}……"),
    # People
    "people_about": (
        "Everyone who is listed, or has signed in, with the roles of their latest sign-in.",
        "所有已配置或登录过的人员，角色以最近一次登录为准。",
    ),
    "people_hint": ("Part of a name", "输入名称的一部分"),
    "people_empty": ("Nobody has such a name.", "没有符合的人员。"),
    "person_disabled": ("Disabled", "已停用"),
    "person_refused": ("In no group with access", "不属于任何有权限的群组"),
    "person_listed": ("In the configuration", "已写入配置"),
    "person_signed_in": ("Signed in {at}", "最近登录 {at}"),
    "enable": ("Enable", "启用"),
    "disable": ("Disable", "停用"),
    "disable_about": (
        "This ends their sign-ins, tokens, accounts, waiting calls and tasks. You can let them sign in again later.",
        "这将终止其登录、令牌、已连接的账号、等待中的调用和任务。之后可以重新允许其登录。",
    ),
    "disable_sure": ("Disable {name}", "停用 {name}"),
}
