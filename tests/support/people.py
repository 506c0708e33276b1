"""The cast of every test, and a configuration file that lists them."""

import json

USERS = {
    "mei": {"roles": ["clerk"], "department": "east"},
    "tao": {"roles": ["clerk"], "department": "west"},
    "ada": {"roles": ["admin", "clerk"]},
    "fin": {"roles": ["finance"]},
    "gus": {"roles": ["guest"]},
}
AGENTS = {
    "bot": {"roles": ["clerk"], "acts_for": ["*"]},
    "superbot": {"roles": ["admin", "clerk"], "acts_for": ["*"]},
}
#: The agent acting for an ordinary user, as keyword arguments of the library.
FOR_MEI = {"user": "mei", "agent": "bot"}


def token_of(name):
    return f"token-of-{name}-for-the-tests"


def listed(parties):
    return [{"name": name, "token": token_of(name), **keys} for name, keys in parties.items()]


def write_config(folder, tools, **settings):
    """JSON is YAML too. Gives the file's path."""
    defaults = {
        "users": listed(USERS),
        "agents": listed(AGENTS),
        "retry": {"interval_ms": 5},
        "semantic_router": {"enabled": False},
    }
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / "config.yaml"
    path.write_text(json.dumps({**defaults, **settings, "registry": list(tools)}, ensure_ascii=False), "utf-8")
    return path
