"""Whether an operation's words say that it changes something, though its HTTP method says that it only reads."""

import re
from enum import Enum
from itertools import pairwise

from agent_reach.catalog.lexicon import is_word, split_run, written_words


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


#: Verbs that are hardly ever nouns.
_VERBS = _set(
    "abort accept ack acknowledge activate add append apply approve assign authorize cancel confirm consume create "
    "deactivate decline decrement del delete deny deprovision dequeue deregister destroy detach disable disband "
    "discard disconnect dismiss dispose enable enqueue enroll erase evict exec execute expire finalize flush halt "
    "hide increment initiate insert invalidate invoke kick kill logoff logout modify poweroff prune publish purge "
    "reactivate reassign reboot rebuild redeem redeploy refuse regenerate reindex reject reload remove rename renew "
    "reopen rerun reschedule resend restart revert revoke rollback rotate send shutdown signout submit subscribe "
    "suspend terminate toggle truncate unarchive unassign unban unbind unblock undelete undeploy undo unfollow "
    "unfreeze uninstall unlink unlock unmerge unmute unpin unpublish unregister unset unshare unstar unsubscribe "
    "unsuspend unwatch upsert wipe withdraw"
)
#: Verbs before any object (`updateStatus`), but often nouns after another word (`latestUpdate`).
_EDITS = _set("change clear close edit mark reset save set update")
#: Verbs that are as often nouns: `runJob` acts, and `runLogs` does not.
_NOUNS_TOO = _set(
    "archive attach ban bind block buy capture charge checkout clean cleanup clone commit complete deploy deposit "
    "disburse dispatch drop empty follow freeze grant import install invite join launch leave link lock login merge "
    "migrate move mute notify pause pay pin place provision purchase push put refresh refund register release replace "
    "replay reprocess reserve restore resume resync retry run sell settle ship signin signup start stop switch sync "
    "transfer trigger turn upgrade upload void vote write"
)
#: Those that are no noun even at the end of a name that starts with `get`.
_NEVER_NOUNS = _set("approve cancel delete destroy execute logoff logout reject remove revoke send signout unsubscribe")
_ACTS = _VERBS | _EDITS | _NOUNS_TOO
#: Verbs that only ask about an act: `canDelete`.
_ASKS = _set("calculate can check estimate has is may preview should simulate validate verify whether")
_READS = _ASKS | _set(
    "browse count describe display download export fetch find get inspect list load lookup query read retrieve "
    "return search select show view"
)
#: After an act, these make it the subject of a question.
_ABOUT_ANY_ACT = _set("eligibility fee policy preview reason")
_ABOUT = _ABOUT_ANY_ACT | _set(
    "amount by count date detail error history id info log note option output progress rate record resolve result "
    "setting stat state statistic status summary time type url"
)
#: Before an act, these make it a noun or a condition.
_DESCRIBING = _set("auto current data for last latest next of on pending previous recent result soft to")
_DETERMINERS = _set("a all an any every my one the this your")
_PREPOSITIONS = _set("about between by for from in of on per since that to which with")
_FILLERS = _set(
    "api also batch bulk call deprecated do endpoint for force hard it method operation please quick soft that the "
    "this to use used will"
)
_PHRASES = re.compile(r"\b(log|sign|shut|roll)s? (out|off|in|up|down|back)\b(?<!log up)(?<!logs in)")
_EDITING_NAME = re.compile(r"(?:clear|close|edit|mark|pay|refund|reset|save|set|update)[A-Z_\-]")
_CLASS_NAME = re.compile(r"^\w+?(?:Controller|Service|Resource)[_.](?=\w)")
_LEAD_IN = re.compile(r"^(?:\w+ ){0,3}(?:(?:allows?|enables?|permits?) (?:\w+ ){1,3}to|lets (?:you|an? \w+|the \w+)) ")
#: After `get`, these still act on a single thing: `getDeleteUser`.
_REMOVALS = _set("cancel delete destroy remove revoke")
_PARTED_PHRASE = re.compile(r"^(?:log|sign)s? (?:\w+ ){1,3}(?:out|off)\b")

_ZH_EDITS = (
    "删除|删掉|刪除|移除|清除|清空|清理|销毁|取消|撤销|撤銷|撤回|吊销|作废|注销|註銷|登出|退出|重置|重设|重启|修改|更新|编辑|变更"
    "|设置|新增|添加|新建|创建|創建|保存|启用|禁用|停用|终止|解绑|解锁|解冻|解除|驳回|拒绝|批准|踢出|强退|退订|标记"
)
_ZH_NOUNS_TOO = (
    "发货|点赞|"
    "发送|發送|重发|推送|执行|執行|运行|启动|停止|暂停|恢复|开启|关闭|提交|发布|下架|上架|下线|审核|审批|确认|支付|付款|退款|转账"
    "|充值|提现|扣款|下单|同步|刷新|导入|上传|绑定|锁定|冻结|激活|登录|注册|订阅|触发|回滚|部署|安装|卸载|分配|切换|领取"
)
_ZH_READS = (
    "查询|查詢|查看|查找|获取|獲取|取得|读取|搜索|检索|列出|返回|显示|统计|检查|校验|判断|是否|能否|预览|导出|下载"
)
#: An act, unless it describes something: 已删除, 删除的, 取消原因.
_ZH_ACT = re.compile(
    rf"(?<![已未待可被])(?<!已经|最近|最后|上次|当前|今日|今天|昨日|本周|本月)(?:({_ZH_EDITS})|{_ZH_NOUNS_TOO})(?![的过中]|原因)"
)
_ZH_ABOUT = re.compile("(?:记录|日志|历史|状态|结果|进度|信息|时间|日期|次数|方式|规则|配置|单|人)$")
_ZH_LISTING = re.compile(f"(?:列表|清单|详情|明细|分页|{_ZH_READS})(?:数据|接口)?$")
#: In text longer than a heading, a verb tells something only near the start.
_ZH_HEADING = 16
_HAN = re.compile(r"[\u4e00-\u9fff]")


class _Says(Enum):
    """What a name, a summary or a path says about whether its operation changes anything."""

    NOTHING = 0
    READS = 1
    #: It acts, unless the operation's other words say that it reads.
    MAY_ACT = 2
    ACTS = 3


def acts(name: str, summary: str, path: str = "") -> bool:
    """`name` is the operation id, or empty. The path counts only where the name tells nothing."""
    said = [_name_says(name), _summary_says(summary)]
    if said[0] is _Says.NOTHING or _is_method_and_path(name, path):
        said[0] = _path_says(path)
    if _EDITING_NAME.match(name) and re.match(r"\W*returns?\b", summary, re.I):
        said[1] = _Says.NOTHING  # an act returns something too
    return _Says.ACTS in said or (_Says.MAY_ACT in said and _Says.READS not in said)


def _words(text: str) -> list[str]:
    """With `log out` as one word, and `cancelorder` as two."""
    words = _PHRASES.sub(r"\1\2", " ".join(written_words(text))).split()
    return [piece for word in words for piece in _parted(word)]


def _parted(word: str) -> list[str]:
    if word in _ACTS or word in _READS or not word.isascii() or is_word(word):
        return [word]
    pieces = split_run(word)
    if pieces[0].endswith("s") and pieces[0][:-1] in _VERBS:
        pieces = [pieces[0][:-1], word[len(pieces[0]) - 1 :]]  # sendsms
    starts_with_verb = pieces[0] in _VERBS - {"ack", "add", "del"} or pieces[0] in _READS
    is_inflected = len(pieces) == 2 and re.fullmatch(r".{1,2}|l?(?:able|ed|ing)s?", pieces[1])
    return pieces if (starts_with_verb or all(map(is_word, pieces))) and not is_inflected else [word]


def _is_among(word: str, words: frozenset[str]) -> bool:
    return _without_s(word, words) is not None


def _without_s(word: str, words: frozenset[str]) -> str | None:
    """The one of `words` that this is, perhaps in the plural or the third person."""
    forms = (word, word.removesuffix("s"), word.removesuffix("es"), re.sub("ies$", "y", word))
    return next((form for form in forms if form in words), None)


def _name_says(name: str) -> _Says:
    if _HAN.search(name):
        return _chinese_says(name)
    # Generators append the method: `cancelOrderUsingGET_1`.
    return _words_say(_words(_CLASS_NAME.sub("", re.sub(r"Using(?:GET|HEAD)(?:_\d+)?$", "", name))))


def _words_say(words: list[str]) -> _Says:
    """The first verb decides, which may follow nouns: `repoDelete`."""
    words = [word for word in words if not word.isdigit()]
    for index, word in enumerate(words):
        before = words[:index]
        after = words[index + 1 :]
        if word in _READS:
            return _reading_says(word, after)
        if word in _ACTS and (said := _act_says(before, word, after)) is not _Says.NOTHING:
            return said
    return _Says.NOTHING


def _reading_says(verb: str, after: list[str]) -> _Says:
    if verb in _ASKS or (len(after) > 1 and after[0] in ("can", "may", "is", "has")):
        return _Says.READS
    if verb == "get" and len(after) == 2 and after[0] in _REMOVALS and _is_one_thing(after[1]):
        return _Says.MAY_ACT
    if _goes_on_to_act(after):
        return _Says.ACTS
    # In `getLogout` the verb is the HTTP method, and in `queryCancel` it is a noun.
    ends_in_act = after and after[-1] in _NEVER_NOUNS and not _DESCRIBING.intersection(after[-2:-1])
    return _Says.MAY_ACT if ends_in_act else _Says.READS


def _is_one_thing(word: str) -> bool:
    return not word.endswith("s") and word not in _ABOUT | _READS | _set("deadline form link page token window")


def _goes_on_to_act(words: list[str]) -> bool:
    """As `getOrCreate` does, but not "list who may read and delete"."""
    for word, following in pairwise(words):
        if word in ("to", "can", "may", "that", "which", "who", "for", "of"):
            return False
        if word in ("and", "or", "then") and (_is_among(following, _VERBS) or following in ("clear", "mark", "reset")):
            return True
    return False


def _act_says(before: list[str], act: str, after: list[str]) -> _Says:
    last = after[-1] if after else ""
    if act == "purchase" and after[:1] in (["order"], ["orders"]):
        return _Says.NOTHING
    if before and before[-1] in _DESCRIBING and not (act in _VERBS and before[-1] in ("data", "result", "soft")):
        return _Says.NOTHING
    if len(after) == 1 and _is_among(last, _ABOUT_ANY_ACT) and (before or act in _NOUNS_TOO or act == "cancel"):
        return _Says.NOTHING
    # `cancelList` may list what was cancelled, and `orderCancelStatus` tell how far that has got.
    is_asked_about = bool(_READS.intersection(after)) or _is_among(last, _ABOUT)
    if act in _VERBS or (act in _EDITS and not before):
        is_plain = not is_asked_about or (not before and act in _VERBS and last not in _READS)
        return _Says.ACTS if is_plain and (act in _VERBS or after) else _Says.MAY_ACT
    if act in _EDITS and after and not _READS.intersection(after) and act != "change":
        return _Says.MAY_ACT
    # `runJobById` acts, and `runById` finds one.
    subject = after[: after.index("by")] if "by" in after[1:] else after
    is_noun = subject and (_READS.intersection(subject) or _is_among(subject[-1], _ABOUT) or subject[0] == "by")
    return _Says.NOTHING if is_noun and (act, last) != ("run", "query") else _Says.MAY_ACT


def _summary_says(summary: str) -> _Says:
    untagged = re.sub(
        r"^(?:\W*(?:\[[^\]]*\]|【[^】]*】|\([^)]*\)|<[^>]*>|deprecated\b))*\W*", "", summary[:300].lower()
    )
    first, *rest = re.split(r"\.\s|[\n。;；]|:\s|\s-\s", untagged)
    said = _sentence_says(first)
    is_heading = said is _Says.NOTHING and rest and len(first.split()) <= 2  # "Orders - Cancel an order"
    return _sentence_says(rest[0].strip()) if is_heading else said


def _sentence_says(sentence: str) -> _Says:
    sentence = _LEAD_IN.sub("", sentence)
    if _HAN.search(sentence):
        return _chinese_says(sentence)
    words = _words(_PARTED_PHRASE.sub("logout", re.sub(r"^(log|sign)s in (?=a |the |user)", "login ", sentence)))
    while words and (words[0] in _FILLERS or (words[0].endswith("ly") and words[0] not in _ACTS)):
        words.pop(0)
    if not words:
        return _Says.NOTHING
    first, *rest = words
    if verb := _without_s(first, _READS):
        return _Says.ACTS if verb not in _ASKS and _goes_on_to_act(rest) else _Says.READS
    if rest[:1] in (["a"], ["an"], ["the"]) and _VERBS & {first[:-3], f"{first[:-3]}e"} and first.endswith("ing"):
        return _Says.ACTS  # "Deleting a user"
    if verb := _without_s(first, _ACTS):
        return _opening_says(verb, first, rest)
    # A short heading reads as a name does ("Order cancel"). Further into a sentence, a verb tells nothing.
    return _words_say(words) if len(words) <= 3 else _Says.NOTHING


def _opening_says(verb: str, written: str, rest: list[str]) -> _Says:
    if verb in ("execute", "run") and "search" in rest[:3]:
        return _Says.READS
    if rest and rest[0] in _DETERMINERS:
        return _Says.ACTS
    if verb not in _VERBS and (rest[0] in _PREPOSITIONS if rest else written != verb):
        return _Says.NOTHING  # "Refunds of an order"
    ends = [index for index, word in enumerate(rest) if word in _PREPOSITIONS]
    return _act_says([], verb, rest[: ends[0]] if ends else rest)


def _chinese_says(text: str) -> _Says:
    text = re.sub(r"[(（].*?[)）]|\W", "", text)
    # What an operation selects by is not what it does: 根据创建时间查询.
    text = re.sub(rf"^(?:根据|按照?|通过).*?(?=(?:{_ZH_READS})|(?:{_ZH_EDITS})(?!时间|日期|人|者))", "", text)
    reading = re.search(_ZH_READS, text)
    act = _ZH_ACT.search(text)
    if reading and (not act or reading.start() < act.start()):
        if re.search(rf"(?:并且?|然后|后)(?:{_ZH_EDITS})(?!的)", text):
            return _Says.ACTS
        is_noun = reading.start() or (act and act[1] and reading[0] in ("统计", "下载", "导出", "搜索"))  # 统计报表删除
        return _Says.MAY_ACT if act and is_noun and act.end() == len(text) and "否" not in text else _Says.READS
    if not act or (len(text) > _ZH_HEADING and act.start() > _ZH_HEADING // 2):
        return _Says.NOTHING
    return _chinese_act_says(act, text[act.end() :])


def _chinese_act_says(act: re.Match[str], rest: str) -> _Says:
    is_edit = bool(act[1])
    if re.search("并|然后", rest):
        return _Says.ACTS  # 取消订单并返回详情
    if listing := _ZH_LISTING.search(rest):
        # 删除记录列表 lists, but 清空列表 and 删除用户列表 may act.
        lists_acts = _ZH_ABOUT.search(rest[: listing.start()]) or (listing.start() and re.search(_ZH_READS, rest))
        return _Says.MAY_ACT if is_edit and not act.start() and not lists_acts else _Says.READS
    if re.search(_ZH_READS, rest) and not is_edit:
        return _Says.READS
    if _ZH_ABOUT.match(rest) and (act.start() or not is_edit):
        is_doubtful = is_edit and not re.match("时间|日期|人", rest)
        return _Says.MAY_ACT if is_doubtful else _Says.NOTHING  # 订单退款记录
    return _Says.ACTS if is_edit else _Says.MAY_ACT


def _is_method_and_path(name: str, path: str) -> bool:
    """A generated name, such as `getOrdersIdCancel`, tells no more than the path does."""
    words = written_words(name)
    steps = written_words(path)
    is_generated = words[:1] in (["get"], ["head"]) and words[1:] == steps
    return is_generated and bool(_VERBS.intersection(steps[-1:]))


def _path_says(path: str) -> _Says:
    """Its last fixed step decides, or a query such as `?action=delete`."""
    route, _, query = path.partition("?")
    steps = [step for step in route.split("/") if step]
    named = re.findall(r"(?i)(?:^|&)(?:action|act|op|cmd|do|method)=([\w.-]+)", query)
    fixed = [text for step in steps if (text := re.sub(r"\{[^}]*\}|\.\w{2,4}$", "", step).strip(":.-_"))]
    if not named and not fixed:
        return _Says.NOTHING
    said = _name_says((named or fixed)[-1])
    if said is _Says.MAY_ACT and not named and steps[-1].endswith("}") and len(_words(fixed[-1])) == 1:
        return _Says.NOTHING  # /refund/{id} names a thing
    if said is _Says.ACTS and not named and not _VERBS.intersection(_words(fixed[-1])):
        return _Says.MAY_ACT  # a GET of /set-config may read what its PUT sets
    if said is _Says.NOTHING and len(fixed) > 1 and fixed[-2].lower() in _VERBS:
        return _act_says(["path"], fixed[-2].lower(), _words(fixed[-1]))  # /delete/order
    return said
