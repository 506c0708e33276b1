"""What a request wants done and what a tool does, from their verbs and the HTTP method.

This only orders search results. A tool's risk and gate are decided elsewhere.
"""

import re
from collections.abc import Iterator, Sequence
from enum import IntEnum

from agent_reach.catalog.search.glossary import GlossaryPhrase, phrases
from agent_reach.catalog.search.words import is_chinese


class Effect(IntEnum):
    """The kind of thing that is asked for or done."""

    UNKNOWN = 0
    READ = 1
    LIST = 2
    CREATE = 3
    UPDATE = 4
    DELETE = 5
    #: Any other change: merge, send, approve, restart.
    ACT = 6


_PLAIN_VERBS = {
    Effect.READ: "get, retrieve, fetch, show, view, read, display, see, look up, describe, inspect, check, return",
    Effect.LIST: "list, enumerate, browse, search, find, query, look for",
    Effect.CREATE: "create, add, make, insert, set up, new",
    Effect.UPDATE: "update, edit, modify, change, patch, alter, amend, set, replace",
    Effect.DELETE: "delete, remove, erase, destroy, drop, get rid of, discard",
}
_OTHER_VERBS = {
    Effect.READ: "download, compare, count, tell me, give me, preview, export, summarize, explain",
    Effect.CREATE: """open, file, raise, submit, register, write, upload, post, send, publish, generate, attach, append,
        put, invite, comment, reply, record, log, store, save, book, schedule, start, spin up, launch, deploy,
        say, tell, propose""",
    Effect.UPDATE: """rename, close, reopen, mark, assign, move, archive, unarchive, enable, disable, activate,
        deactivate, turn on, turn off, pause, unpause, resume, configure, fix, correct, adjust, switch, increase,
        decrease, reduce, extend, postpone, reschedule, scale, resize, complete, finish, resolve, hide, reset, limit""",
    Effect.DELETE: """clear, purge, prune, clean up, wipe, trash, cancel, revoke, kick, kill, leave, quit, take down,
        throw away, tear down, take off, take out, take away, uninstall, unsubscribe, unfollow, unstar, unpin,
        unban, unblock, unlink, detach, disconnect""",
    Effect.ACT: """merge, approve, accept, reject, decline, dismiss, confirm, run, execute, trigger, kick off, retry,
        rerun, restart, stop, shut down, lock, unlock, ban, block, mute, follow, subscribe, star, pin, fork, copy,
        duplicate, transfer, share, sync, join, pay, charge, refund, grant, give, install, import, migrate, restore,
        connect, link, react, remind, notify, forward, test, verify, login, logout, log in, log out, sign out, ask,
        sign up, sign in, watch, hand over, roll back, revert, undo, reboot, upgrade, refresh, push, build,
        let, allow, bring back, recover, renew, rotate, skip""",
}
_VERBS = {
    verb.strip(): effect
    for table in (_PLAIN_VERBS, _OTHER_VERBS)
    for effect, verbs in table.items()
    for verb in verbs.split(",")
}
#: Words that are verbs only at the head of an English request, and nouns anywhere else.
_LEADING_VERBS = {
    **dict.fromkeys(["report", "draft"], Effect.CREATE),
    **dict.fromkeys(["email", "message", "label", "tag", "like", "end", "play"], Effect.ACT),
}
#: Verbs that say no more than their effect does.
PLAIN_VERBS = frozenset(verb.strip() for verbs in _PLAIN_VERBS.values() for verb in verbs.split(",")) | {"post", "put"}
_BY_METHOD = {"DELETE": Effect.DELETE, "PATCH": Effect.UPDATE}
#: What comes before the verb of a polite request.
_OPENING = re.compile(
    r"^(?:\W*(?:hi|hello|hey|please|now|then|also|just|let's|let me|help me|(?:can|could|would|will) (?:you|i|we)"
    r"|how (?:do|can|should) (?:i|we)|how to|(?:i|we)(?:'d| would)? (?:want|need|like|have) to)\b)*\W*",
    re.I,
)
#: A question, or a bare noun such as "my orders".
_QUESTION = re.compile(
    r"(?:what|which|who|whose|when|where|why|how|is|are|was|were|did|does|do|has|have|any\w*"
    r"|my|our|all|recent|latest|current)\b",
    re.I,
)
#: `comments on an issue` names things, though its first word could be a verb.
_PLURAL_NOUN = re.compile(r"[a-z]{2,}[a-hj-rtv-z]s (?:on|of|in|for|from|by|under)\b", re.I)
_OPEN_EXISTING = re.compile(r"open (?:the|this|that|my)\b", re.I)
#: `make it private`, as against `make a list`.
_MAKE_SO = re.compile(r"make (?!(?:an?|new|me an?|another|some)\b)\S+ (?!(?:called|named|for|from|in)\b)\S", re.I)
#: The grammar of an order to do something, whatever its verb.
_CHINESE_COMMAND = re.compile("把|让|给(?!我)")
_CHINESE_QUESTION = re.compile(
    "哪|什么|啥|谁|多[少大久长远高]|几[个条次点号]|有没有|是否|是不是|有无|[怎咋]么?样|[吗呢没][?？]?$"
    "|^(?:我的|最近的|最新的|所有)[^把将改删设换]{1,6}$"
)
#: In 这个搜索 and 已经合并的分支, 搜索 and 合并 name or describe a thing, and ask for nothing.
_BEFORE_NOUN = re.compile("(?:的|[这那][个条次份])$")
_AFTER_ATTRIBUTE = re.compile("[过了好]?的")
#: With no verb, 仓库里的文件 asks to see them.
_CHINESE_NOUN = re.compile("的[^，,]{1,5}$")
_CHINESE_POLITE = re.compile("能不能|能否|可以|可不可以|能帮|如何|怎么(?!样)")
_PLURAL = re.compile(r"[^siu]s$")
_SEVERAL = re.compile(
    r"\b(?:all|every\w*|which|who|how many|(?!details)[a-z]{2,}[a-hj-rtv-z]s)\b|哪些|所有|全部|列表|都有|谁|几个", re.I
)


def wanted_effect(request: str) -> Effect:
    """A question reads. Otherwise the verb decides: in English the first word, or the last ("issue list")."""
    request = _OPENING.sub("", request)
    if is_chinese(request):
        is_question = _CHINESE_QUESTION.search(request) and not _CHINESE_POLITE.search(request)
        effect = Effect.READ if is_question else _chinese_effect(phrases(request))
        if not effect and _CHINESE_COMMAND.search(request):
            effect = Effect.ACT
        elif not effect and _CHINESE_NOUN.search(request):
            effect = Effect.READ
    elif _MAKE_SO.match(request):
        effect = Effect.UPDATE
    elif _QUESTION.match(request) or _PLURAL_NOUN.match(request) or _OPEN_EXISTING.match(request):
        effect = Effect.READ
    else:
        found = phrases(request)
        effect = next(_effects([*found[:1], *filter(is_plain_verb, found[-1:])]), Effect.UNKNOWN)
        if not effect and found:
            effect = _LEADING_VERBS.get(found[0].text, Effect.UNKNOWN)
    return Effect.LIST if effect is Effect.READ and _SEVERAL.search(request) else effect


def tool_effect(name: str, summary: str, method: str, path: str, *, writes: bool) -> Effect:
    """GET, DELETE and PATCH speak for themselves. POST and PUT are used for anything, so there the verb decides.

    `method` and `path` are empty for a tool of another channel than HTTP.
    """
    named = [each for each in phrases(name) if (each.text, method) not in (("post", "POST"), ("put", "PUT"))]
    described = phrases(summary)
    stated = [
        *_effects([each for each in named if each.text in PLAIN_VERBS]),
        *([_chinese_effect(described)] if is_chinese(summary) else _effects(described[:1])),
        *_effects(named),
    ]
    effect = next(filter(None, stated), Effect.UNKNOWN)
    if (method and not writes) or (method == "GET" and not effect):
        effect = Effect.READ
    elif method in _BY_METHOD:
        effect = _BY_METHOD[method]
    elif method and not effect:
        is_update = method == "PUT" or path.endswith("}")
        effect = Effect.UPDATE if is_update else Effect.CREATE if _PLURAL.search(path) else Effect.ACT
    is_list = Effect.LIST in stated or _PLURAL.search(path or name)
    return Effect.LIST if effect is Effect.READ and is_list else effect


def is_plain_verb(phrase: GlossaryPhrase) -> bool:
    is_translated = phrase.senses and is_chinese(phrase.text)
    return (phrase.senses[0].english[0] if is_translated else phrase.text) in PLAIN_VERBS


def _chinese_effect(found: Sequence[GlossaryPhrase]) -> Effect:
    """Many verbs are nouns too (评论, 提交), and the object often comes first, so a plain verb is trusted first."""
    texts = ["", *(each.text for each in found), ""]
    verbs = [
        each
        for before, each, after in zip(texts, found, texts[2:], strict=False)
        if not _BEFORE_NOUN.search(before) and not _AFTER_ATTRIBUTE.match(after)
    ]
    return next(_effects([*filter(is_plain_verb, verbs), *verbs]), Effect.UNKNOWN)


def _effects(found: Sequence[GlossaryPhrase]) -> Iterator[Effect]:
    for phrase in found:
        if is_chinese(phrase.text):
            spellings = [sense.english[0] for sense in phrase.senses]
        else:
            spellings = [phrase.text, phrase.text.removesuffix("s"), phrase.text.removesuffix("es")]
        yield from [_VERBS[each] for each in spellings if each in _VERBS][:1]
