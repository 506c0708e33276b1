"""Finds the users' own admission checks."""

import inspect
from importlib.metadata import entry_points

from agent_reach.core.checks import Check
from agent_reach.core.errors import ConfigError

GROUP = "agent_reach.checks"


def installed_checks() -> list[Check]:
    """Those of the installed packages, in the order of their entry points' names.

    One that cannot be loaded is a ConfigError, since going on without it would allow what it denies.
    """
    checks = []
    for point in sorted(entry_points(group=GROUP), key=lambda point: point.name):
        try:
            checks.append(as_check(point.load()))
        except Exception as error:
            why = str(error) if isinstance(error, ConfigError) else f"{type(error).__name__}: {error}"
            raise ConfigError(f'the check "{point.name}" ({point.value}) cannot be loaded: {why}') from error
    return checks


def as_check(given: object) -> Check:
    """From an instance of a Check, or from its class. Raises ConfigError."""
    if inspect.isclass(given) and issubclass(given, Check):
        try:
            given = given()
        except TypeError as error:
            raise ConfigError(f"the check cannot be made with no arguments: {error}") from error
    if not isinstance(given, Check):
        raise ConfigError("a check must be a subclass of agent_reach.plugin.Check, or an instance of one")
    if not isinstance(given.name, str) or not given.name.isprintable() or not given.name:
        raise ConfigError(f"{type(given).__name__}: name: must be one line of text")
    if not isinstance(given.timeout, int | float) or not given.timeout > 0:
        raise ConfigError(f"{given.name}: timeout: must be a number of seconds above 0")
    return given
