"""A tool's arguments: repair, then validation."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from functools import cached_property, lru_cache
from typing import Any

from agent_reach.arguments import loose_json
from agent_reach.arguments.engine import MAX_ERRORS
from agent_reach.arguments.own_formats import with_own_formats
from agent_reach.arguments.schema import Schema
from agent_reach.arguments.walk import RepairWalk, TooManyRepairs, is_open, repair_record, show_path
from agent_reach.arguments.wording import brief, describe
from agent_reach.core.budget import MAX_CPU_S, TooCostly
from agent_reach.core.jsontext import decode, encode, plain
from agent_reach.core.messages import Language, Translator

_WALKED = frozenset((float, Decimal, dict, list))


@dataclass(slots=True)
class Repaired:
    """The result of repairing a call's arguments: the new arguments, what changed, and what is still wrong."""

    args: Any
    #: Every change, as `{path, from, to}`.
    repairs: list[dict[str, Any]]
    #: A sentence for each thing that is still wrong. Empty when `args` is valid.
    errors: list[str]


class Arguments:
    """Repairs and validates arguments against one schema. Making one raises ConfigError if that is invalid."""

    def __init__(self, schema: dict[str, Any]) -> None:
        self.schema = Schema(schema)
        self.root = self.schema.root
        text = encode(schema)
        self.takes_base64 = b'"contentEncoding":"base64"' in text
        #: A value that the validator accepts may still need a repair.
        self._is_always_walked = self.takes_base64 or b'"format":"phone"' in text

    def repair(
        self, given: Any, say: Translator, now: Callable[[], datetime], stand_ins: Mapping[str, str] | None = None
    ) -> Repaired:
        """Repairs without validating. `args` is not a dict only when `errors` says why.

        `stand_ins` are the substitutes under which the arguments were listed, each with the name that it stands for.
        """
        repairs = []
        try:
            args = {} if given is None else plain(given)
        except ValueError as error:
            return Repaired(None, [], [say("bad_json", why=error)])
        if isinstance(args, str):
            try:
                args = _from_text(args)
            except ValueError as error:
                return Repaired(args, [], [say("bad_json", why=error)])
            repairs.append(repair_record((), given, args))
        if not isinstance(args, dict):
            return Repaired(args, [], [say("bad_json", why=brief(args))])
        if stand_ins:
            names = {key: stand_ins[key] for key in args if key in stand_ins and stand_ins[key] not in args}
            repairs += [repair_record((name,), key, name, "name") for key, name in names.items()]
            args = {names.get(key, key): value for key, value in args.items()}
        try:
            if self._needs_no_repair(args):
                return Repaired(args, repairs, [])
            repaired = RepairWalk(now).repair(self.root, args)
        except TooManyRepairs as error:
            return Repaired(args, repairs, [say("too_many_repairs", limit=error.args[0])])
        except TooCostly:
            return Repaired(args, repairs, [say("too_costly", limit=MAX_CPU_S)])
        errors = [say(key, path=show_path(path), other=other) for key, path, other in repaired.problems[:MAX_ERRORS]]
        return Repaired(
            repaired.value if isinstance(repaired.value, dict) else args, repairs + repaired.repairs, errors
        )

    def coerce(self, name: str, value: Any, now: Callable[[], datetime] | None = None) -> Any:
        """A value that the gateway supplies, in the type that the schema wants."""
        node = self.root.member(name)
        try:
            return RepairWalk(now or _local_now).repair(node, value, (name,)).value if node else value
        except (TooManyRepairs, TooCostly):
            return value

    def validate(self, args: dict[str, Any], say: Translator) -> list[str]:
        """A sentence for every bad argument."""
        try:
            is_valid = self.schema.validator.is_valid(args)
            if is_valid and args.keys() <= self.root.properties.keys():
                return []
            errors = [] if is_valid else describe(self.schema, args, say, say("arguments"))
            if self._closed and (unknown := [name for name in args if not self.root.names(name)]):
                errors += [say("unexpected", path=name[:80]) for name in unknown[:MAX_ERRORS]]
        except TooCostly:
            return [say("too_costly", limit=MAX_CPU_S)]
        return list(dict.fromkeys(errors))

    def _needs_no_repair(self, args: dict[str, Any]) -> bool:
        """The fast path: known names, valid values, and no 5.0 that should be an integer."""
        root = self.root
        return (
            args.keys() <= root.properties.keys()
            and _WALKED.isdisjoint(map(type, args.values()))
            and root.defaults.keys() <= args.keys()
            and not root.branches
            and not self._is_always_walked
            and self.schema.validator.is_valid(args)
        )

    @cached_property
    def _closed(self) -> bool:
        return not is_open(self.root)


def _local_now(wall: datetime | None = None) -> datetime:
    """In the machine's named zone, since today's offset may not be that of the day meant."""
    from tzlocal import get_localzone

    return wall.replace(tzinfo=get_localzone()) if wall else datetime.now(get_localzone())


def _from_text(text: str) -> Any:
    parsed = loose_json.parse(text) if text.strip() else {}
    return loose_json.parse(parsed) if isinstance(parsed, str) else parsed  # some models encode twice


@lru_cache(maxsize=256)
def _compiled(schema: bytes) -> Arguments:
    return Arguments(with_own_formats(decode(schema)))


def repair_arguments(
    schema: dict[str, Any], args: Any, *, now: datetime | None = None, language: Language = "en"
) -> Repaired:
    """Repairs and validates `args`, a dict or JSON text, which is left as it was.

    `now` is the moment, with its time zone, from which words such as 明天 count.
    """
    arguments = _compiled(encode(schema))
    say = Translator(language)
    fixed = arguments.repair(args, say, lambda: now if now and now.tzinfo else _local_now(now))
    if isinstance(fixed.args, dict):
        fixed.errors += arguments.validate(fixed.args, say)
    return fixed
