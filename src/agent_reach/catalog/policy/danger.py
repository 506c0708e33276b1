"""Guesses from its words whether an imported operation administers the system, or issues or reveals a credential.

It goes by what the operation is about: the last noun of its name, of its path and of its summary's object.
`getTokenBalance` is about a balance, and `getUserByToken` about a user.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from agent_reach.catalog.policy.origins import Origin, RiskGuess
from agent_reach.core.names import spell_out
from agent_reach.core.secret_names import kind_of


@dataclass(frozen=True)
class OperationWords:
    """What a source says about one operation."""

    #: Empty if the source gives none.
    name: str
    summary: str = ""
    method: str | None = None
    path: str = ""
    tags: tuple[str, ...] = ()
    #: It is a GET that changes something.
    acts: bool = False
    arguments: tuple[str, ...] = ()
    #: Gives the names of the reply's text fields, or none if they are not known. Few operations need them.
    reply_fields: Callable[[], Sequence[str]] = tuple


def _ending(phrases: str) -> re.Pattern[str]:
    return re.compile(rf"(?:^| )({phrases})$")


_READING = (
    "get|list|read|fetch|find|search|query|select|show|view|describe|retrieve|return|lookup|export|download|watch|"
    "reveal|page|tree|count|check|verify|validate|introspect|test"
)
_WRITING = (
    "create|add|new|post|put|patch|update|edit|modify|change|set|save|replace|upsert|insert|delete|remove|revoke|reset|"
    "rotate|roll|regenerate|generate|gen|renew|refresh|issue|mint|exchange|request|assign|unassign|grant|enable|disable"
)
_READS = re.compile(rf"(?:{_READING})(?:e?s)?")
_VERB = re.compile(rf"(?:{_READING}|{_WRITING})(?:e?s)?")
#: These ask about a credential that the caller has already, or end it.
_NOT_GIVING = re.compile(r"\b(?:count|check|verif|validat|introspect|test|logout|forg[eo]t)|校验|验证(?!码)|检查|忘记")
_PREPOSITION = re.compile(r" (?:by|for|from|in|of|on|to|with|using|via|at|as|that|which|so|and then|when|if)(?: .*|$)")
_NOISE = re.compile(r"(?: (?:[0-9]+|v|json|xml|async|batch|bulk|all|self|value|route|handler|endpoint))+$")

_ADMIN = re.compile(r"(?:sys|super|site)? ?admin(?:istration)?|系统管理|后台管理|管理后台|管理员")
_ADMINS = re.compile(r"\b(?:(?:sys|super)?admin(?:istrator)?s?|super ?users?|sudo|impersonat\w+)\b|管理员")
_SYSTEM = _ending(
    r"(?:system|sys|server|global|site) (?:config(?:uration)?s?|settings?|param(?:eter)?s?|propert(?:y|ies))"
    r"|(?:system|server|hub) (?:shutdown|restart|reboot|upgrade|restore)"
    r"|(?:ldap|saml|sso|oidc|auth|authentication|security) (?:config(?:uration)?s?|settings?)"
)
_SYSTEM_PATH = re.compile(
    r"(?:/api|/rest|/v[0-9.]+)*/(?:(sys|system)/.*|(shutdown|restart|reboot|config|configuration)/?)", re.I
)
_SYSTEM_NAME = re.compile(r"(?:shut ?down|restart|reboot) (?:the )?(?:system|hub)$")
_ZH_SYSTEM = re.compile("(?:系统|全局)(?:配置|设置|参数)|(?:重启|关闭)系统|系统(?:重启|升级)")
_RIGHTS = _ending(
    r"roles?|permissions?|privileges?|acls?|role ?(?:bindings?|mappings?|assignments?)|service ?accounts?"
    r"|(?:iam|access|acl|password) polic(?:y|ies)"
)
_ZH_RIGHTS = re.compile("(角色|权限)(?:数据|信息|状态)?$")
_ACCOUNT = _ending("users?|accounts?")
_ZH_ACCOUNT = re.compile("(用户|账号|帐号)(?:数据|信息)?$")
_RIGHTS_ARGUMENT = _ending(r"(?:roles?|permissions?|privileges?|authorities)(?: ids?| names?)?|admin|super ?user")

_CREDENTIAL = _ending(
    r"(?:api|access|auth|refresh|id)?tokens?|secrets?|secret id|pass(?:word|wd|phrase)s?|pwd|credentials?|creds|jwts?"
    r"|(?:api|app|access|account|application|auth|client|master|private|secret|signing|encryption|stream) ?keys?"
    r"|(?:recovery|backup) codes?|connection strings?|kube ?config|key ?pairs?"
)
_ZH_CREDENTIAL = re.compile(
    "(令牌|密钥|秘钥|私钥|密码|口令|凭据|(?:访问|登录|调用|临时)凭证|token|secret)(?:列表|信息|详情|数据)?$"
)
#: Adding one lets its holder in, but reading one shows nothing secret.
_PUBLIC_KEY = _ending("(?:ssh|deploy|authorized) (?:public )?keys?")
_KEY = _ending("keys?")
#: What is often made together with its credential.
_HOLDER = _ending("keys?|app(?:lication)?s?|clients?|authorizations?|sessions?|log ?in|sign ?in|authenticate|auth")
_ZH_HOLDER = re.compile("(登录|登陆|应用|客户端)$")
#: Tokens that open nothing.
_OTHER_TOKEN = _ending(r"(?:device|push|fcm|apns|csrf|xsrf|card|payment|design|captcha|page|next|sync|cursor) tokens?")
_OTHER_SENSE = re.compile(
    r"\b(?:erc ?\d+|nfts?|blockchain|chain id|crypto\w*|fungible|contract address|token address|decimals|total supply|"
    r"wallet|tokeniz\w+|tokenis\w+|card|prompt|llm|lemma)\b|代币|分词"
)
_AUTH_SENSE = re.compile(
    r"\b(?:access|api|o?auth\w*|bearer|refresh|registration|session|personal|login|jwt) ?\d? ?token"
)
#: Fields in which a reply may give a credential without saying so.
_VALUE_FIELD = _ending(r"value|keys?|data|codes?|hash|sha ?\d+|plaintext|string|config|secret id|private key \w+")

#: Where so much of a source is marked `admin`, the mark says who its users are, and not what an operation does.
_MOST = 0.9
_MIN_OPERATIONS = 5


class DangerGuesser:
    """Guesses the risk of one source's operations."""

    def __init__(self, operations: Sequence[OperationWords]) -> None:
        marks = [_admin_marks(each) for each in operations]
        enough = max(_MOST * len(marks), _MIN_OPERATIONS)
        self._idle_marks = {
            place for place in ("name", "path", "tag") if sum(place in each for each in marks) >= enough
        }

    def guess(self, operation: OperationWords) -> RiskGuess | None:
        """None if its words give no reason to raise its risk."""
        topics = _topics(operation)
        reads = _reads(operation)
        credential = _credential(operation, topics, reads)
        marks = [word for place, word in _admin_marks(operation).items() if place not in self._idle_marks]
        if credential:
            origin = Origin("credential", credential)
        elif marks:
            origin = Origin("administers", marks[0])
        elif not reads and (word := _system(operation, topics, heeds_admin=not self._idle_marks)):
            origin = Origin("administers", word)
        elif not reads and (word := _rights(operation, topics)):
            origin = Origin("grants", word)
        else:
            return RiskGuess("write", Origin("acts"), acts=True) if operation.acts else None
        return RiskGuess("dangerous", origin, operation.acts, gives_credential=bool(credential))


def argument_names(schema: Any) -> tuple[str, ...]:
    """The names in a schema's properties, and in theirs."""
    outer = _properties(schema)
    return (*outer, *(name for each in outer.values() for name in _properties(each)))


def _properties(schema: Any) -> dict[str, Any]:
    properties = schema.get("properties") if isinstance(schema, dict) else None
    return properties if isinstance(properties, dict) else {}


def _words(text: str) -> str:
    return spell_out(text[:300])


def _steps(path: str) -> list[str]:
    """The words of each step that is not a parameter."""
    steps = re.sub(r"\{[^}]*\}", "", path.partition("?")[0]).split("/")
    return [words for step in steps if (words := _words(step))]


def _heading(summary: str) -> str:
    """The first sentence, without what stands in brackets."""
    plain = re.sub(r"\[[^\]]*\]|【[^】]*】|[(（][^)）]*[)）]|<[^>]*>", "", summary[:300]).strip()
    return re.split(r"[.:]\s|[\n。;；,，]", plain)[0].strip(" .").lower()


def _topics(operation: OperationWords) -> list[str]:
    """Phrases whose last word is what the operation is about."""
    name = _PREPOSITION.sub("", _words(operation.name))
    # A summary such as "The caller must send a token" names no object.
    heading = _PREPOSITION.sub(
        "", re.sub(r"^(\w+) (?:an? |the )?list of ", r"\1 ", _words(_heading(operation.summary)))
    )
    has_object = _VERB.fullmatch(heading.partition(" ")[0]) and heading.count(" ") < 8
    steps = _steps(operation.path)
    path = " ".join([*steps[:-1], _PREPOSITION.sub("", f" {steps[-1]}").strip()]).strip() if steps else ""
    return [_without_last_verbs(each) for each in (name, path, heading if has_object else "") if each]


def _without_last_verbs(phrase: str) -> str:
    """`tokens create` and `api keys rotate` are about tokens and keys."""
    words = _NOISE.sub("", phrase).split()
    while len(words) > 1 and re.fullmatch(f"{_READING}|{_WRITING}|or", words[-1]):
        words.pop()
    return " ".join(words)


def _chinese(operation: OperationWords) -> list[str]:
    """The Chinese name and heading, without a verb or `接口` at their end."""
    texts = (re.sub(r"\W", "", each) for each in (operation.name.lower(), _heading(operation.summary)))
    ends = "(?:接口|查询|获取|创建|新增|添加|修改|更新|编辑|重置|刷新|生成|分配|设置)+$"
    return [re.sub(ends, "", each) for each in texts if not each.isascii()]


def _reads(operation: OperationWords) -> bool:
    """By its method, or else by its first verb: many systems search with POST, and SOAP has no methods."""
    if operation.method in ("GET", "HEAD", "OPTIONS"):
        return not operation.acts
    if operation.method not in ("POST", None):
        return False
    for text in (operation.name, *_steps(operation.path)[-1:], _heading(operation.summary)):
        verbs = (word for word in _words(text).split() if _VERB.fullmatch(word) and word != "post")
        if verb := next(verbs, None):
            return bool(_READS.fullmatch(verb))
    return bool(re.search("查询|获取|列表|分页|详情|搜索|导出", f"{operation.name}{_heading(operation.summary)}"))


def _found(pattern: re.Pattern[str], texts: Sequence[str]) -> str | None:
    return next((found[found.lastindex or 0] for text in texts if (found := pattern.search(text))), None)


def _admin_marks(operation: OperationWords) -> dict[str, str]:
    """Where it is filed under administration, with the word that says so."""
    steps = _steps(operation.path)
    places = {
        "path": [step.removesuffix(" api") for step in steps[:3]] + [step.partition(" ")[0] for step in steps[:1]],
        "name": _words(operation.name).split()[:1],
        "tag": [word for tag in operation.tags for word in _words(tag).split()],
    }
    return {place: word for place, words in places.items() for word in words if _ADMIN.fullmatch(word)}


def _system(operation: OperationWords, topics: list[str], *, heeds_admin: bool) -> str | None:
    """The word that says that a write changes the system itself."""
    chinese = _chinese(operation)
    if heeds_admin and (word := _found(_ADMINS, [_words(operation.name), *_steps(operation.path), *chinese])):
        return word
    if found := _SYSTEM_PATH.fullmatch(operation.path):
        return found[1] or found[2]
    return _found(_SYSTEM, topics) or _found(_SYSTEM_NAME, topics) or _found(_ZH_SYSTEM, [_heading(operation.summary)])


def _rights(operation: OperationWords, topics: list[str]) -> str | None:
    """The word that says that a write changes who may do what. Signing up, or editing a profile, does not."""
    chinese = _chinese(operation)
    if word := _found(_RIGHTS, topics) or _found(_ZH_RIGHTS, chinese):
        return word
    if not (_found(_ACCOUNT, topics) or _found(_ZH_ACCOUNT, chinese)):
        return None
    return next((name for name in operation.arguments if _RIGHTS_ARGUMENT.search(_words(name))), None)


def _credential(operation: OperationWords, topics: list[str], reads: bool) -> str | None:
    """The word that says that it issues, sets or shows a credential."""
    chinese = _chinese(operation)
    word = _found(_CREDENTIAL, topics) or _found(_ZH_CREDENTIAL, chinese)
    if not word and not reads:
        word = _found(_PUBLIC_KEY, topics)
    if not word:
        is_holder = _found(_HOLDER, topics) or _found(_ZH_HOLDER, chinese)
        return _secret_field(operation.reply_fields(), topics) if is_holder else None
    said = " ".join([_words(operation.name), *_steps(operation.path)[-1:], _heading(operation.summary)[:12]])
    if _NOT_GIVING.search(said) or ("token" in word and _is_other_token(operation, topics)):
        return None
    fields = [_words(each) for each in operation.reply_fields()] if reads else []
    shows_only_names = fields and not any(not each or kind_of(each) or _VALUE_FIELD.search(each) for each in fields)
    return None if shows_only_names and not _found(_CREDENTIAL, fields) else word


def _secret_field(fields: Sequence[str], topics: list[str]) -> str | None:
    """A field that gives the credential of a key, an application or a session."""
    kinds = ("key", "token", "password") if _found(_KEY, topics) else ("key", "token")
    return next((name for name in fields if kind_of(name) in kinds), None)


def _is_other_token(operation: OperationWords, topics: list[str]) -> bool:
    """Whether its tokens are coins, words, cards or cursors."""
    if _found(_OTHER_TOKEN, topics):
        return True
    own = [operation.name, operation.summary, operation.path, *operation.tags]
    if _AUTH_SENSE.search(" ".join(map(_words, own))):
        return False
    return bool(_OTHER_SENSE.search(" ".join(map(_words, [*own, *operation.arguments, *operation.reply_fields()]))))
