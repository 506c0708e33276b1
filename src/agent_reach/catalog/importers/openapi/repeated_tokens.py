"""Guesses whether an argument only repeats the token with which a request is authenticated anyway."""

import re
from collections import Counter
from functools import cached_property

from agent_reach.catalog.importers.openapi.document import OpenApiDocument
from agent_reach.catalog.importers.openapi.draft import ToolDraft
from agent_reach.catalog.importers.openapi.operations import OpenApiOperation, operations
from agent_reach.catalog.importers.openapi.request_body import body_of
from agent_reach.catalog.importers.openapi.schemas import SchemaConverter
from agent_reach.core.names import fold, spell_out

_NAME = re.compile(
    r"(?:x )?(?:(?:(?:access|auth|authentication|authorization|api|oauth|bearer|private) ?)?token"
    r"|(?:api|auth) ?key|authorization)"
)
#: An operation that is about a token or a key takes one that is not the caller's.
_SUBJECT = re.compile(
    r"\b(?:(?<!page )tokens?|(?:api)?keys?|credentials?|secrets?|revoke|introspect|verify|validate|confirm|activate"
    r"|redeem|exchange|refresh|reset|log ?in|sign ?in|unsubscribe)\b"
)
_OWN = re.compile(
    r"(?:(?:the|an?|your|valid|user|s|api) )*"
    r"(?:(?:authentication|authorization|auth|oauth ?2?|bearer)(?: \w+){0,2}? (?:token|key)"
    r"|(?<=your )(?:api key|(?:api|access) token))\b"
    r"(?! (?:of|for|to|from) (?!(?:the|this) (?:api|request|caller|current user)))"
    r"|(?:用户)?(?:认证|鉴权|授权|登录|访问|身份) ?(?:令牌|凭证|token)"
)
_ANOTHER = re.compile(
    r"\b(?:pag(?:e|ing|ination)|cursor|continu\w+|third party|external|remote)\b|分页|翻页|下一页|第三方"
)
#: A document that repeats its token does so in at least this share of its operations.
_COMMON = 0.25
#: In fewer operations than this, a name is no habit, however small the document.
_HABIT = 3


def repeats_token(
    name: str, place: str, description: str, operation: str, *, is_common: bool, is_established: bool
) -> bool:
    """For an operation that the credential authenticates.

    `place` is `header`, `query`, `cookie`, `form` or `json`, and `operation` is its name and path. `is_common` says
    that a fair share of the operations have this name. `is_established` says that the credential or a security scheme
    has it too, or that it is the document's habit.
    """
    words = spell_out(name)
    about = spell_out(re.split(r"\.\s|[。\n]", description.replace("OAuth", "oauth"))[0])
    if not _NAME.fullmatch(words) or _ANOTHER.search(about):
        return False
    is_subject = _SUBJECT.search(spell_out(operation)) is not None
    is_described = _OWN.match(about) is not None
    if place == "header":
        return is_described or is_established or not is_subject
    if is_subject or not is_common:
        return False
    is_usual_name = words != "token" if place == "query" else (place, words) == ("form", "access token")
    return is_described or is_established or is_usual_name


class RepeatedTokens:
    """Keeps a model from being asked for the token that the credential holds."""

    def __init__(self, document: OpenApiDocument, schemas: SchemaConverter, supplied: set[str]) -> None:
        """`supplied` are the names that the credential and the document's security schemes have."""
        self._document = document
        self._schemas = schemas
        self._supplied = set(map(fold, supplied))

    def unlist(self, operation: OpenApiOperation, draft: ToolDraft) -> None:
        """With no security scheme, such an argument is the only way in, and the credential must be told to set it."""
        for argument, schema in list(draft.schema["properties"].items()):
            place, name = draft.place_of(argument)
            if place == "path" or operation.keys.get("security") == [] or not _NAME.fullmatch(spell_out(name)):
                continue
            if not self._repeats(name, place, schema.get("description", ""), operation):
                continue
            if self._document.security_schemes() or fold(name) in self._supplied:
                draft.unlist(argument)
            else:
                self._document.warn(
                    f"the model is asked for {name}, which looks like a credential; set it in the credential's "
                    "headers or query, or with bind"
                )

    def _repeats(self, name: str, place: str, description: str, operation: OpenApiOperation) -> bool:
        count = self._counts[fold(name)]
        is_common = count >= _COMMON * len(self._operations)
        is_established = fold(name) in self._supplied or (is_common and count >= _HABIT)
        about = f"{operation.name} {operation.path}"
        return repeats_token(name, place, description, about, is_common=is_common, is_established=is_established)

    @cached_property
    def _operations(self) -> list[OpenApiOperation]:
        return list(operations(self._document))

    @cached_property
    def _counts(self) -> Counter[str]:
        """In how many operations each folded name is a parameter, or a field of the body."""
        counts = Counter[str]()
        for operation in self._operations:
            names = [each.get("name") for each in operation.parameters if each["in"] != "path"]
            if body := body_of(self._document, self._schemas, operation):
                names += self._document.resolve(self._schemas.merged(body.media.get("schema")).get("properties"))
            counts.update({fold(str(name)) for name in names})
        return counts
