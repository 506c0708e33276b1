"""The base class of the configuration's models, their common field types, and their error messages."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from decimal import Decimal
from typing import Annotated, Any, Self, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainValidator,
    ValidationError,
    model_validator,
)
from pydantic_core import ErrorDetails

from agent_reach.core.errors import ConfigError, did_you_mean
from agent_reach.core.expressions import Expression, ExpressionError
from agent_reach.core.messages import Translator
from agent_reach.core.mistakes import Mistake
from agent_reach.core.templates import Template

T = TypeVar("T")

#: By the type of pydantic's error, whose own message may speak of Python's types and is only in English.
_SENTENCES = {
    "missing": "key_missing",
    "model_type": "key_not_mapping",
    "dict_type": "key_not_mapping",
    "tuple_type": "key_not_list",
    "string_pattern_mismatch": "key_bad_character",
    "string_too_long": "key_too_long",
    "greater_than": "key_too_small",
    "float_type": "key_not_number",
    "float_parsing": "key_not_number",
    "finite_number": "key_not_number",
    "at_sign": "key_at_sign",
}


def _text(value: Any) -> Any:
    if isinstance(value, bool | float | Decimal):
        raise ValueError("must be text: put it in quotes")
    return str(value) if isinstance(value, int) else value


def _expression(value: Any) -> Expression:
    if isinstance(value, bool):
        return Expression("`true`" if value else "`false`")
    if not isinstance(value, str):
        raise ValueError("must be an expression, as text")
    return Expression(value)


def _http_url(text: str) -> str:
    if not re.fullmatch(r"https?://[^\s/?#]+\S*", text):
        raise ValueError("must be a URL that starts with http:// or https://")
    return text


HttpUrl = Annotated[str, AfterValidator(_http_url)]
Text = Annotated[str, BeforeValidator(_text)]
Name = Annotated[str, Field(min_length=1, max_length=200, pattern=r"^[^\x00-\x1f\x7f]*$"), BeforeValidator(_text)]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
NonNegative = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Count = Annotated[int, Field(ge=1)]
Expr = Annotated[Expression, PlainValidator(_expression)]
Tmpl = Annotated[Template, PlainValidator(lambda source: Template(source))]
# A list, or one item standing for a list of one.
Many = Annotated[tuple[T, ...], BeforeValidator(lambda v: v if isinstance(v, list | tuple | set) else [v])]


class Model(BaseModel):
    """A frozen pydantic model that refuses unknown keys. A key that is left empty has its default."""

    model_config = ConfigDict(frozen=True, arbitrary_types_allowed=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        known = {field.alias or name for name, field in cls.__pydantic_fields__.items()}
        for key in data:
            if key not in known:
                raise ValueError(f'unknown key "{key}"{did_you_mean(str(key), known)}')
        return {key: value for key, value in data.items() if value is not None}

    @classmethod
    def parse(cls, data: Any) -> Self:
        """Validates, raising ConfigError. The message never quotes a value, since it could be a secret."""
        try:
            return cls.model_validate(data)
        except ValidationError as error:
            errors = error.errors()[:5]
            raise ConfigError.of(*map(_mistake, errors), text="; ".join(map(_explain, errors))) from None


def templates_in(declared: Any) -> Iterator[Template]:
    """Every template at any depth of a model, a mapping or a list."""
    if isinstance(declared, Template):
        yield declared
    elif isinstance(declared, BaseModel):
        yield from templates_in([value for _, value in declared])
    elif isinstance(declared, dict | list | tuple):
        for each in declared.values() if isinstance(declared, dict) else declared:
            yield from templates_in(each)


def _explain(error: ErrorDetails) -> str:
    place = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in error["loc"]).lstrip(".")
    message = _mistake(error).told(Translator()) if error["type"] in _SENTENCES else _own_words(error)
    return f"{place}: {message}" if place else message


def _mistake(error: ErrorDetails) -> Mistake:
    path = tuple(map(str, error["loc"]))
    facts = error.get("ctx", {})
    if error["type"] in _SENTENCES:
        return Mistake(path, _SENTENCES[error["type"]], facts)
    if isinstance(facts.get("error"), ExpressionError):
        return Mistake(path, "key_bad_template")
    return Mistake(path, "key_invalid", {"why": _own_words(error)})


def _own_words(error: ErrorDetails) -> str:
    return error["msg"].removeprefix("Value error, ").replace("Input should", "must")


@contextmanager
def within(place: str) -> Iterator[None]:
    """Adds the place to any ConfigError raised inside."""
    try:
        yield
    except ConfigError as error:
        raise ConfigError.of(*(each.under(place) for each in error.mistakes), text=f"{place}: {error}") from None
