"""Pages for the browser channel, and tools that visit them."""

from support.chromium import need_chromium
from support.upstream import Answer, schema


def page(html, status=200, **headers):
    html = f'<link rel="icon" href="data:,">{html}'
    return Answer(html.encode(), status, {"Content-Type": "text/html; charset=utf-8", **headers})


def wrapper(folder, flags=""):
    """An executable that notes its process id."""
    (path := folder / "browser").write_text(f'#!/bin/sh\necho $$ >> {folder}/pids\nexec {need_chromium()} {flags} "$@"')
    path.chmod(0o700)
    return "./browser"


def browser_tool(origin, name, *steps, at=None, timeout=60, risk="write", **execution):
    """It opens /NAME, and takes the argument `q` if a step reads it."""
    need_chromium()
    steps = [{"goto": at or f"{origin}/{name}"}, *steps]
    arguments = schema("", q="string") if "args.q" in str(steps) else schema()
    execution = {"channel": "browser", "allowed_domains": [origin], "steps": steps, **execution}
    about = {"name": name, "gate": "none", "risk": risk, "timeout": timeout, "input_schema": arguments}
    return {**about, "execution": execution}
