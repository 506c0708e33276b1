"""From a function's signature and docstring to a schema, and from JSON arguments back to its types."""

import inspect
import re
from collections.abc import Callable
from contextlib import suppress
from copy import deepcopy
from functools import partial
from typing import Annotated, Any, get_args, get_origin

from pydantic import BaseModel, ConfigDict, Field, RootModel, TypeAdapter, create_model
from pydantic.fields import FieldInfo
from pydantic.json_schema import GenerateJsonSchema

from agent_reach.core.errors import ConfigError
from agent_reach.core.jsontext import encode, holds_decimal

_SECTION = re.compile(r"^(?:(?:Args|Arguments|Parameters|Returns|Raises|Yields):?$|:(?:param|returns?|raises)\b)", re.M)
#: One parameter's line in the Google, Sphinx and NumPy styles.
_STYLES = (r"^ +{}(?: \(.*?\))?: *(.*)", r"^:param (?:\S+ )?{}: *(.*)", r"^{}(?: :.*)?\n +(.*)")


class _SchemaWithoutTitles(GenerateJsonSchema):
    """A JSON Schema generator that leaves out titles, which only repeat names and cost tokens."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


class Signature:
    """A function's parameters as an input schema, and the conversion of arguments to their types.

    If its only parameter is a pydantic model, or a `model` is given, the model's fields are the arguments.
    """

    def __init__(self, function: Callable[..., Any], model: type[BaseModel] | None = None) -> None:
        """Raises ConfigError."""
        self._function = function
        doc = inspect.getdoc(function.func if isinstance(function, partial) else function) or ""
        self.description = _SECTION.split(doc)[0].strip()
        try:
            self._signature = inspect.signature(function, eval_str=True)
        except (NameError, AttributeError, TypeError, ValueError) as error:
            raise ConfigError(f"its annotations cannot be read: {error}") from None
        every = self._signature.parameters.values()
        self._named = [each for each in every if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)]
        self._takes_more = any(each.kind is each.VAR_KEYWORD for each in every)
        lone = self._named[0].annotation if len(self._named) == 1 and not self._takes_more else None
        self._whole = is_model(lone)
        self._given: type[BaseModel] | None = lone if self._whole else model
        try:
            self._model = self._given or self._model_of(doc)
            self.schema = self._model.model_json_schema(schema_generator=_SchemaWithoutTitles)
        except Exception as error:
            raise ConfigError(f"a parameter has no JSON form: {str(error).splitlines()[0].split('. ')[0]}") from None
        if "$ref" in self.schema:  # a model that holds itself
            self.schema |= self.schema["$defs"][self.schema.pop("$ref").rpartition("/")[2]]
        self.schema.pop("title", None)
        if not (self._given or self._takes_more):
            self.schema["additionalProperties"] = False

    def output_schema(self, model: type[BaseModel] | None = None) -> dict[str, Any] | None:
        """Only for a return type with named fields, which tell a model something."""
        with suppress(Exception):
            adapter: TypeAdapter[Any] = TypeAdapter(model or self._signature.return_annotation)
            schema = adapter.json_schema(mode="serialization", by_alias=False, schema_generator=_SchemaWithoutTitles)
            return schema if "properties" in schema else None
        return None

    def parameters(self) -> frozenset[str] | None:
        """The names of the arguments that reach the function, or None for any."""
        own = {each.name for each in self._named}
        if self._given is None:
            return None if self._takes_more else frozenset(own)
        if self._given.model_config.get("extra") == "allow" and (self._whole or self._takes_more):
            return None
        names = set(self.schema.get("properties", ()))
        if not (self._whole or self._takes_more):  # each field is passed under its name, whatever its alias
            names -= {field.alias or name for name, field in self._given.model_fields.items() if name not in own}
        return frozenset(names)

    def bind(self, args: dict[str, Any]) -> Callable[[], Any]:
        """The call, ready to be made. Raises what the types' validators do."""
        if holds_decimal(args):
            # pydantic's JSON parser would round it. Lax, so that text still becomes a date, as it does in JSON.
            parsed = self._model.model_validate(deepcopy(args), strict=False)
        else:
            parsed = self._model.model_validate_json(encode(args))
        if self._whole:
            values = {self._named[0].name: parsed}
        elif self._given:
            values = dict(parsed)
        else:
            values = dict(parsed.model_extra or {})
            for index, each in enumerate(self._named):
                is_set = each.name in args or isinstance(each.default, FieldInfo) or each.default is each.empty
                values[each.name] = getattr(parsed, f"{index}_") if is_set else each.default
        by_place = [values.pop(each.name) for each in self._named if each.kind is each.POSITIONAL_ONLY]
        return partial(self._function, *by_place, **values)

    def _model_of(self, doc: str) -> type[BaseModel]:
        """Its fields are numbered, since a parameter may be named `schema`, `copy` or `_id`."""
        fields: dict[str, Any] = {}
        for index, each in enumerate(self._named):
            kind = Any if each.annotation is each.empty else each.annotation
            notes = [note for note in get_args(kind)[1:] if get_origin(kind) is Annotated]
            is_described = any(isinstance(note, FieldInfo) and note.description for note in (*notes, each.default))
            about = next((note for note in notes if isinstance(note, str)), None) or _about(each.name, doc)
            field = Field(alias=each.name, description=about) if about and not is_described else Field(alias=each.name)
            fields[f"{index}_"] = Annotated[kind, field], ... if each.default is each.empty else each.default
        config = ConfigDict(extra="allow" if self._takes_more else "ignore")
        return create_model("Arguments", __config__=config, **fields)


def is_model(kind: Any) -> bool:
    return inspect.isclass(kind) and issubclass(kind, BaseModel) and not issubclass(kind, RootModel)


def _about(name: str, doc: str) -> str | None:
    section = _SECTION.search(doc)
    for style in _STYLES if section else ():
        if found := re.search(style.format(re.escape(name)), doc[section.start() if section else 0 :], re.M):
            return found[1].strip()
    return None
