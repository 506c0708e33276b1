"""Guesses from its words whether an imported operation administers the system, or issues or reveals a credential."""

import re
from collections.abc import Iterable, Sequence

from agent_reach.catalog.policy.operation_words import OperationWords, words_of
from agent_reach.catalog.policy.origins import Origin, RiskGuess
from agent_reach.core.secret_names import kind_of


def _ending(english: str, chinese: str = "(?!)") -> re.Pattern[str]:
    """Finds one of these at the end of a topic."""
    return re.compile(rf"(?:^| )({english})$|({chinese})(?:列表|信息|详情|数据|状态)?$")


_ADMIN_AREA = re.compile("(?:sys|super|site)?admin|administration|系统管理|后台管理|管理后台|管理员")
_ADMINS = re.compile(r"\b(?:(?:sys|super)?admin(?:istrator)?s?|super ?users?|sudo|impersonat\w+)\b|管理员")
_FOR_ADMINS = re.compile(
    r"\b(?:admin(?:istrator)?s?[ -]only|only (?:available )?(?:by|for|to) (?:(?:site|system) )?admin(?:istrator)?s?)\b"
    "|[仅只](?:限|有|允许)?(?:超级|系统)?管理员",
    re.I,
)
_SYSTEM = _ending(
    r"(?:system|sys|global) (?:config(?:uration)?s?|settings?|param(?:eter)?s?)"
    r"|(?:system|hub) (?:shutdown|restart|reboot|upgrade|restore)|(?:shut ?down|restart|reboot) (?:the )?(?:system|hub)"
    r"|(?:ldap|saml|sso|oidc|auth|authentication|security) (?:config(?:uration)?s?|settings?)",
    "(?:系统|全局)(?:配置|参数)|(?:重启|关闭)系统|系统(?:重启|升级)",
)
_SYSTEM_PATH = re.compile(
    r"(?:/api|/rest|/v[0-9.]+)*/(?:(sys|system)/.*|(shutdown|restart|reboot|config|configuration)/?)", re.I
)
_RIGHTS = _ending(
    r"roles?|permissions?|privileges?|acls?|role ?(?:bindings?|mappings?|assignments?)|service ?accounts?"
    r"|(?:iam|access|acl|password|users?|roles?|groups?) polic(?:y|ies)",
    "角色|权限",
)
_ACCOUNT = _ending("users?|accounts?", "用户|账号|帐号")
_SIGN_UP = re.compile(r"\b(?:regist\w+|sign ?up)\b|注册")
_RIGHTS_ARGUMENT = _ending(r"(?:roles?|permissions?|privileges?|authorities)(?: ids?| names?)?|admin|super ?user")
_LOCKING = "(?:un)?(?:suspend|lock|ban)|(?:de|re)?activate"
_ACCOUNT_LOCK = _ending(
    rf"(?:{_LOCKING}|disable|enable) (?:an? |the )?users?|users? (?:{_LOCKING})",
    "(?:禁用|停用|启用|封禁|解封|冻结|解冻|锁定|解锁)(?:用户|账号|帐号)",
)

_CREDENTIAL = _ending(
    r"(?:api|access|auth|refresh|id)?tokens?|secrets?|secret id|pass(?:word|wd|phrase)s?|pwd|credentials?|creds|jwts?"
    r"|(?:api|app|access|application|auth|client|master|private|secret|encryption|stream|unlock|unseal) ?keys?"
    r"|(?:root|recovery|backup) keys?|secrets? (?:data|versions?(?: access)?)"
    r"|(?:recovery|backup) codes?|connection strings?|kube ?config",
    "令牌|密钥|秘钥|私钥|密码|口令|凭据|(?:访问|登录|调用|临时)凭证|token|secret",
)
#: Adding one lets its holder in, but reading one shows nothing secret.
_PUBLIC_KEY = _ending("(?:ssh|deploy|authorized|public|signing) keys?|key ?pairs?", "公钥")
#: What is often made or shown together with its credential.
_HOLDER = _ending("keys?|app(?:lication)?s?|clients?", "应用|客户端")
#: What keeps another system's credential.
_KEEPER = _ending("connections?|data ?sources?", "连接|数据源")
_SIGN_IN = _ending("sessions?|auth|(?:log ?in|sign ?in|authenticate)(?: user)?", "登录|登陆")
_LOGIN_SECRET = _ending("pass ?(?:word|wd)|pwd|secret(?: id)?", "密码")
#: These ask about a credential that the caller has already, or has lost.
_NOT_GIVING = re.compile(
    r"\b(?:count|check|verif(?:y|ies)|validates?|introspect|test|logout|forg[eo]t)\b|校验|验证(?!码)|检查|忘记"
)
#: Tokens that open nothing.
_OTHER_TOKEN = _ending(
    r"(?:device|push|fcm|apns|csrf|xsrf|card|payment|design|captcha|page|next|sync|cursor|max|used|estimate) tokens?"
)
_OTHER_SENSE = re.compile(
    r"\b(?:erc ?\d+|nfts?|blockchain|chain id|crypto|fungible|(?:contract|token) address|decimals|supply|burn|swap|"
    r"amount|fee|balance|wallet|tokeni[sz]\w+|card|prompt|llm|lemma)\b|代币|分词"
)
_AUTH_SENSE = re.compile(r"\b(?:access|api|o? ?auth\w*|bearer|refresh|registration|session|personal|login|jwt) ?token")
#: Fields in which a reply may give a credential without saying so.
_VALUE_FIELD = _ending(r"value|keys?|data|payload|object|codes?|hash|sha ?\d+|plaintext|string|config|auth|secret id")

#: Where so much of a source is marked `admin`, the mark says who its users are, and not what an operation does.
_MOST = 0.9
_MIN_OPERATIONS = 5
_FEW_FIELDS = 3


class DangerGuesser:
    """Guesses the risk of one source's operations."""

    def __init__(self, operations: Sequence[OperationWords]) -> None:
        places = [place for each in operations for place in _admin_marks(each)]
        enough = max(_MOST * len(operations), _MIN_OPERATIONS)
        self._idle = {place for place in set(places) if places.count(place) >= enough}

    def guess(self, operation: OperationWords) -> RiskGuess | None:
        """None if its words give no reason to raise its risk."""
        if word := _credential(operation):
            return RiskGuess("dangerous", Origin("credential", word), operation.acts, gives_credential=True)
        if word := self._administration(operation):
            return RiskGuess("dangerous", Origin("administers", word), operation.acts)
        if word := _rights(operation):
            return RiskGuess("dangerous", Origin("grants", word), operation.acts)
        return RiskGuess("write", Origin("acts"), acts=True) if operation.acts else None

    def _administration(self, operation: OperationWords) -> str | None:
        """The word that files it under administration, or says that it changes the system itself."""
        marks = [word for place, word in _admin_marks(operation).items() if place not in self._idle]
        if marks or operation.reads:
            return next(iter(marks), None)
        own_words = [] if self._idle else [operation.name_words, *operation.steps]
        path = _SYSTEM_PATH.fullmatch(operation.path)
        return (
            _found(_ADMINS, own_words)
            or (path and (path[1] or path[2]))
            or _found(_SYSTEM, operation.topics)
            or _found(_FOR_ADMINS, [operation.text[:2000]])
        )


def _found(pattern: re.Pattern[str], texts: Iterable[str]) -> str | None:
    return next((found[found.lastindex or 0] for text in texts if (found := pattern.search(text))), None)


def _admin_marks(operation: OperationWords) -> dict[str, str]:
    """Where it is filed under administration, with the word that says so."""
    steps = operation.steps
    places = {
        "path": [step.removesuffix(" api") for step in steps[:3]] + [step.partition(" ")[0] for step in steps[:1]],
        "name": operation.name_words.split()[:1],
        "tag": [word for tag in operation.tags for word in words_of(tag).split()],
    }
    return {place: word for place, words in places.items() for word in words if _ADMIN_AREA.fullmatch(word)}


def _rights(operation: OperationWords) -> str | None:
    """The word that says that it changes who may do what. Signing up, or editing a profile, does not."""
    if operation.reads:
        return None
    if word := _found(_RIGHTS, operation.topics) or _found(_ACCOUNT_LOCK, operation.topics):
        return word
    if not _found(_ACCOUNT, operation.topics):
        return None
    is_of_another = operation.path.endswith("}")
    if is_of_another and re.fullmatch(r"creates? (?:\w+ ){0,2}user", operation.heading):
        return operation.heading
    sets_a_login = is_of_another or (operation.method in ("POST", None) and not _is_sign_up(operation))
    for name in operation.arguments:
        if _RIGHTS_ARGUMENT.search(words_of(name)) or (sets_a_login and kind_of(name) == "password"):
            return name
    return None


def _is_sign_up(operation: OperationWords) -> bool:
    return bool(_found(_SIGN_UP, [operation.name_words, *operation.steps[-1:], operation.heading]))


def _credential(operation: OperationWords) -> str | None:
    """The word that says that it issues, sets or shows a credential."""
    word = _found(_CREDENTIAL, operation.topics)
    if not word:
        return _added_key(operation) or _credential_in_reply(operation) or _credential_in_arguments(operation)
    if _only_asks(operation) or ("token" in word and _is_other_token(operation)):
        return None
    return None if operation.reads and _shows_only_names(operation.reply_fields()) else word


def _only_asks(operation: OperationWords) -> bool:
    return bool(_found(_NOT_GIVING, [operation.name_words, *operation.steps[-1:], operation.heading[:12]]))


def _added_key(operation: OperationWords) -> str | None:
    if operation.reads:
        return None
    is_posted = operation.method == "POST" and operation.steps[-1:] == ["keys"] and "value" not in operation.arguments
    return _found(_PUBLIC_KEY, operation.topics) or ("keys" if is_posted and "key" in operation.arguments else None)


def _credential_in_reply(operation: OperationWords) -> str | None:
    """The field that gives the secret of a key, an application or a connection, or a token that is the whole point."""
    if _found(_HOLDER, operation.topics):
        kinds = {"key", "token"}
    elif _found(_KEEPER, operation.topics):
        kinds = {"password"}
    elif (not operation.reads and _found(_SIGN_IN, operation.topics)) or _gives_one_token(operation):
        kinds = {"token"}
    else:
        return None
    secrets = (name for name in operation.reply_fields() if kind_of(name) in kinds)
    return next((name for name in secrets if not _PUBLIC_KEY.search(words_of(name))), None)


def _gives_one_token(operation: OperationWords) -> bool:
    """As `getTicket` does, whose text speaks of an access token and whose reply holds little else."""
    return bool(_AUTH_SENSE.search(operation.text[:200].lower())) and len(operation.reply_fields()) <= _FEW_FIELDS


def _credential_in_arguments(operation: OperationWords) -> str | None:
    """The argument that a sign-in trades for a token, or the password that a connection is to keep."""
    if operation.method == "DELETE" or _only_asks(operation) or _is_sign_up(operation):
        return None
    if _found(_SIGN_IN, operation.topics):
        return next((name for name in operation.arguments if _LOGIN_SECRET.search(words_of(name))), None)
    if not operation.reads and _found(_KEEPER, operation.topics):
        return next((name for name in operation.arguments if kind_of(name) == "password"), None)
    if "oauth" in f"{operation.name} {operation.path}".lower():
        return next((name for name in operation.arguments if name in ("client_secret", "grant_type")), None)
    return None


def _shows_only_names(reply_fields: Sequence[str]) -> bool:
    """As a list of secrets does that gives their names and dates. False if its fields are not known."""
    fields = list(map(words_of, reply_fields))
    if not fields or "" in fields or any(map(kind_of, fields)):
        return False
    return not (_found(_VALUE_FIELD, fields) or _found(_CREDENTIAL, fields))


def _is_other_token(operation: OperationWords) -> bool:
    """Whether its tokens are coins, words, cards or cursors."""
    if _found(_OTHER_TOKEN, operation.topics):
        return True
    own = list(map(words_of, (operation.name, operation.text, operation.path, *operation.tags)))
    others = map(words_of, (*operation.arguments, *operation.reply_fields()))
    return not _found(_AUTH_SENSE, own) and bool(_found(_OTHER_SENSE, [*own, *others]))
