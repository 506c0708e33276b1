"""Guesses whether a parameter only repeats the token with which a request is authenticated anyway."""

import re

from agent_reach.core.names import spell_out

_NAME = re.compile(
    r"(?:x )?(?:(?:(?:access|auth|authentication|authorization|api|oauth|bearer|private) ?)?token"
    r"|(?:api|auth) ?key|authorization)"
)
#: An operation that is about a token or a key takes one that is not the caller's.
_SUBJECT = re.compile(
    r"\b(?:tokens?|(?:api)?keys?|credentials?|secrets?|revoke|introspect|verify|validate|confirm|activate|redeem"
    r"|exchange|refresh|reset|log ?in|sign ?in|unsubscribe)\b"
)
_OWN = re.compile(
    r"^(?:(?:the|an?|your|valid|user|s|api) )*(?:authentication|authorization|auth|oauth ?2?|bearer)(?: \w+){0,2}? "
    r"(?:token|key)\b(?! (?:of|for|to|from)\b)|^your (?:api key|(?:api|access) token)\b(?! (?:of|for|from)\b)"
    r"|^(?:用户)?(?:认证|鉴权|授权|登录|访问|身份) ?(?:令牌|凭证|token)"
)
_ANOTHER = re.compile(
    r"\b(?:pag(?:e|ing|ination)|cursor|continu\w+|third party|external|remote)\b|分页|翻页|下一页|第三方"
)


def is_named_like_a_token(name: str) -> bool:
    return _NAME.fullmatch(spell_out(name)) is not None


def repeats_token(name: str, place: str, description: str, operation: str, *, is_widespread: bool) -> bool:
    """For an operation that the credential authenticates.

    `place` is `header`, `query`, `cookie`, `form` or `json`, and `operation` is its name and path. `is_widespread` says
    that the document's security schemes, or most of its operations, have this name too.
    """
    about = spell_out(description.replace("OAuth", "oauth"))
    if not is_named_like_a_token(name) or _ANOTHER.search(about):
        return False
    if place != "header" and _SUBJECT.search(spell_out(operation)):
        return False
    if _OWN.match(about):
        return True
    if place == "json":  # such as the key of an integration that is being set up
        return False
    if is_widespread or place == "header":
        return is_widespread or not _SUBJECT.search(spell_out(operation))
    return spell_out(name) == "access token" or (place == "query" and spell_out(name) != "token")
