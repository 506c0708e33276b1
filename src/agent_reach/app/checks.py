"""Finds the users' own admission checks."""

import inspect
from collections.abc import Callable
from importlib.metadata import entry_points

from agent_reach.core.checks import Check
from agent_reach.core.errors import ConfigError
from agent_reach.core.names import fold

GROUP = "agent_reach.checks"


def installed_checks() -> list[Check]:
    """Those of the installed packages, in the order of their entry points' names.

    One that cannot be loaded, or is in a misspelt group, is a ConfigError. Going on without it would allow what
    it denies.
    """
    points = entry_points()
    for group in points.groups - {GROUP}:
        if fold(group).rstrip("s") == fold(GROUP).rstrip("s"):
            raise ConfigError(f'an installed package has the entry point group "{group}"; it must be "{GROUP}"')
    checks = []
    for point in sorted(points.select(group=GROUP), key=lambda point: point.name):
        try:
            checks.append(as_check(point.load()))
        except Exception as error:
            why = str(error) if isinstance(error, ConfigError) else f"{type(error).__name__}: {error}"
            raise ConfigError(f'the check "{point.name}" ({point.value}) cannot be loaded: {why}') from error
    return checks


def as_check(given: object) -> Check:
    """From an instance of a Check, or from its class. Raises ConfigError."""
    if inspect.isclass(given) and issubclass(given, Check):
        if inspect.isabstract(given):
            raise ConfigError(f"{given.__name__}: must define decide(self, call)")
        if not _can_take(given):
            raise ConfigError(f"{given.__name__}: takes arguments, so give an instance of it and not the class")
        given = given()
    if not isinstance(given, Check):
        raise ConfigError("a check must be a subclass of agent_reach.plugin.Check, or an instance of one")
    if not isinstance(given.name, str) or not given.name.isprintable() or not given.name:
        raise ConfigError(f"{type(given).__name__}: name: must be one line of text")
    if not isinstance(given.timeout, int | float) or not given.timeout > 0:
        raise ConfigError(f"{given.name}: timeout: must be a number of seconds above 0")
    for method, argument in (("decide", "call"), ("observe", "action")):
        if not _can_take(getattr(given, method), argument):
            raise ConfigError(f"{given.name}: must define {method}(self, {argument})")
    return given


def _can_take(function: Callable[..., object], *arguments: object) -> bool:
    try:
        inspect.signature(function).bind(*arguments)
    except TypeError:
        return False
    return True
