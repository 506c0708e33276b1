"""Finds the credential in the reply of a tool that issues or shows one. Its field may have any name, such as `sha1`."""

import re
from typing import Any

from agent_reach.arguments.secret_fields import Replace
from agent_reach.core.names import spell_out
from agent_reach.core.secret_names import kind_of

#: Stands for the name of a reply that is plain text, so that `result.reveal` can list it.
BARE = "token"
#: Fields that say which credential it is, or how the request went.
_ABOUT = re.compile(
    r"(?:(?:^| )(?:(?<!secret )id|uid|uuid|name|username|title|label|type|kind|status|state|scope"
    r"|permission|role|email|symbol|fingerprint|version|cursor|next"
    r"|at|date|time)s?|public key|名称|时间|状态)$"
)
#: Beside a credential these say where it is. In a map of secrets, as `database_url`, they may hold one.
_ADDRESS = re.compile(r"(?:^| )(?:url|uri|href|link|address)s?$")
_PROSE = re.compile(r"(?:^| )(?:message|msg|error|description|note|说明)s?$")
#: Fields whose value is the credential, whatever it looks like.
_HOLDER = re.compile(r"(?:^| )(?:value|key|data|plaintext|secret id)$")
#: Objects whose members are, as in `data: {db_host: …}`.
_MAP = re.compile(r"(?:^| )(?:data|values)$")
_PEM = r"-----BEGIN [A-Z ]*PRIVATE KEY-----[^-]*(?:-----END [A-Z ]*-----)?"
#: A long run with a digit among its letters, or with capitals at random.
_OPAQUE = re.compile(
    rf"{_PEM}|(?<![\w+/=.~-])(?=[\w+/=.~-]{{16}})(?=[\w+/=.~-]*?(?:[0-9][A-Za-z]|[A-Za-z][0-9]|[a-z][A-Z]{{2}}|[0-9]{{16}}))"
    r"[\w+/=.~-]*[\w+/=~-]",
    re.A,
)
_TIME = re.compile(r"\d{4}-\d\d-\d\d(?:[T ][\d:.]+(?:Z|[+-][\d:]+)?)?")


def conceal_issued(value: Any, replace: Replace, name: str = BARE, holder: str = "") -> Any:
    """A copy with each text replaced that may be the credential."""
    if isinstance(value, dict) and _MAP.search(spell_out(name)) and _MAP.search(spell_out(holder)):
        # Inside the envelope's own `data`, this is the stored secret itself, whose names are its owner's.
        return {key: item if item in (None, "") else replace(key, item) for key, item in value.items()}
    if isinstance(value, dict):
        return {key: conceal_issued(item, replace, key, name) for key, item in value.items()}
    if isinstance(value, list):  # whose records are no map of secrets
        return [conceal_issued(item, replace, name, "" if isinstance(item, dict) else holder) for item in value]
    if not isinstance(value, str) or not value or _TIME.fullmatch(value):
        return value
    words = spell_out(name)
    if holder and not _PROSE.search(words):
        if _ABOUT.search(words) or words.endswith("token"):  # whose name tells a credential from a paging cursor
            return value
        if kind_of(name) or _HOLDER.search(words) or _MAP.search(spell_out(holder)):
            return replace(name, value)
        if _ADDRESS.search(words):
            return value
    return _OPAQUE.sub(lambda found: str(replace(name, found[0])), value)
