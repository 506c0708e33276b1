def test_each_tool_is_one_line_that_says_what_gave_its_policy(shop, upstream, run):
    overrides = {"createOrder": {"gate": "approve"}, "tag:stock": {"risk": "forbidden"}}
    entry = shop(include=["*Order*", "getStock", "getToken"], overrides=overrides)
    refund = upstream.write("refund", approve_when="args.n > `5`", risk="write")
    shown = run("tools --policy", entry, refund, defaults={"permission": {"required_roles": ["clerk"]}})
    assert [" ".join(line.split()) for line in shown.splitlines()] == [
        "TOOL RISK GATE ROLES FROM",
        "listOrders read none clerk risk: method GET; gate: by its risk; roles: defaults",
        'createOrder write approve by admin clerk risk: method POST; gate: overrides "createOrder"; roles: defaults',
        "deleteOrder dangerous confirm admin risk: method DELETE; gate, roles: by its risk",
        'getStock forbidden confirm nobody risk: overrides "tag:stock"; gate: by its risk; roles: defaults',
        'getToken dangerous confirm admin risk: guessed, it handles a credential ("token"); gate, roles: by its risk',
        "refund write confirm or approve clerk risk: declared; gate: by its risk; roles: defaults",
        "",
        "6 tools: 1 read, 2 write, 2 dangerous, 1 forbidden.",
    ]


def test_a_user_is_shown_only_their_own_tools(shop, run):
    tools = run("tools --policy --json --user gus", shop(), language="zh")["tools"]
    assert [(each["name"], each["from"]["risk"]) for each in tools] == [
        ("listOrders", "请求方法 GET"),
        ("getStock", "请求方法 GET"),
    ]


def test_an_older_version_shows_what_the_newest_imposes(upstream, run):
    newest = upstream.tool("stock", version="2.0.0", gate="approve", permission={"required_roles": ["finance"]})
    older, _ = run("tools --policy --json", upstream.tool("stock"), newest)["tools"]
    assert (older["gate"], older["from"]["gate"]) == ("approve", "version 2.0.0")
    assert older["from"]["roles"].endswith("version 2.0.0 needs finance")
