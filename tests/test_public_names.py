"""The public names. A release may add one, but never removes one or changes its meaning."""

from importlib import import_module

import pytest

import agent_reach

PUBLIC_NAMES = {
    "agent_reach": [
        "Action",
        "BadRequest",
        "Chat",
        "ChatEvent",
        "ConfigError",
        "Conflict",
        "Credential",
        "Dispatched",
        "Forbidden",
        "Found",
        "Hit",
        "NotFound",
        "Reach",
        "ReachConnector",
        "ReachError",
        "Repaired",
        "Req",
        "Result",
        "StoreUnavailable",
        "Task",
        "repair_arguments",
    ],
    "agent_reach.plugin": [
        "Allow",
        "BadArgument",
        "Channel",
        "Check",
        "Context",
        "Deny",
        "File",
        "Keys",
        "NotSent",
        "ProposedCall",
        "RaiseGate",
        "Refused",
        "Reply",
        "Request",
        "Sender",
        "Tool",
        "Unanswered",
    ],
    "agent_reach.testing": [
        "MockCtx",
    ],
}


@pytest.mark.parametrize("module_name", PUBLIC_NAMES)
def test_the_public_names_are_these(module_name):
    module = import_module(module_name)
    assert sorted(module.__all__) == sorted(PUBLIC_NAMES[module_name])
    for name in module.__all__:
        assert getattr(module, name).__name__ == name


def test_an_internal_class_cannot_be_imported_from_the_package():
    assert not hasattr(agent_reach, "Gateway")
