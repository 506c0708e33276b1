"""Errors that are raised. What a model can act on is a status of its call instead."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Self

from agent_reach.core.mistakes import Mistake, closest


class ReachError(Exception):
    """Base of every error that Agent-Reach raises. Its text is fit to show to a person."""

    #: For an error in a declaration: what is wrong with each key, as far as that is known.
    mistakes: tuple[Mistake, ...] = ()

    @classmethod
    def of(cls, *mistakes: Mistake, text: str = "") -> Self:
        """An error with these mistakes. Its text tells them in English, unless another is given."""
        error = cls(text or "; ".join(map(str, mistakes)))
        error.mistakes = mistakes
        return error


class ConfigError(ReachError):
    """A configuration or a tool's declaration is invalid."""


class BadRequest(ReachError):
    """A request is malformed."""


class Unauthorized(ReachError):
    """A request has no token, or one that belongs to nobody."""


class Forbidden(ReachError):
    """The caller may not do this."""


class InsufficientScope(Forbidden):
    """An access token lacks a scope that the gateway requires."""


class NotFound(ReachError):
    """There is no such thing, or the caller may not see it."""


class Conflict(ReachError):
    """The thing is no longer in a state that allows this."""


class TooMany(ReachError):
    """The caller has as much under way as one caller may. The same request can succeed later."""


class ProviderUnavailable(ReachError):
    """An identity provider, or another authorization server, cannot be reached or gives no usable answer."""


class StoreUnavailable(ReachError):
    """The store cannot be read or written."""


class CommitInDoubt(StoreUnavailable):
    """The store was asked to commit and then went away, so the change may or may not be on record."""


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """The end of a message that offers the closest choice, or nothing."""
    close = closest(word, choices)
    return f'; did you mean "{close}"?' if close else ""


@contextmanager
def needing(extra: str | None, what: str) -> Iterator[None]:
    """Around the import of an optional library: says which extra is missing."""
    try:
        yield
    except ImportError as error:
        lacking = f'the extra "{extra}": pip install ".[{extra}]" in a clone' if extra else f"the module {error.name}"
        raise ConfigError(f"{what} needs {lacking}") from None
