"""Guesses whether a write's fills and clicks led to a submission.

The steps do not say which click submits. Others sign in, open a menu, or close the receipt.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from agent_reach.channels.browser.relevance import PageForm, Weight

_CLOSES = re.compile(r"\W*(?:close|dismiss|ok|okay|done|got it|back|x|关闭|知道了|我知道了|返回|完成)\W*|[×✕✖]", re.I)
_ACTS = re.compile(
    r"\b(?:submit|confirm|save|send|pay|book|order|buy|approve|reject|delete|remove|apply|create|update|finish|yes)\b"
    r"|提交|确认|确定|保存|发送|支付|付款|下单|批准|删除",
    re.IGNORECASE,
)
_SHOWS = re.compile(r"\b(?:show|view|see|details?)\b|查看|详情", re.IGNORECASE)
_SIGNS_OUT = re.compile(r"\b(?:log|sign)[ -]?(?:out|off)\b|退出|登出", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Interaction:
    """A fill or a click, and how the page responded."""

    kind: str
    #: The highest weight among its requests that succeeded.
    sent: Weight = Weight.NONE
    #: The words on what was clicked.
    label: str = ""
    #: The form that it tried to submit.
    form: PageForm | None = None
    #: The page raised an alert, or showed an error.
    objected: bool = False
    #: The page looks different after it.
    changed: bool = True
    signs_in: bool = False
    #: False for a click beside a field, which only takes the focus from it.
    on_control: bool = True


def signs_out(label: str) -> bool:
    return bool(_SIGNS_OUT.search(label))


def find_unsubmitted(interactions: Sequence[Interaction], *, goto_follows: bool = False) -> int | None:
    """The index of the move that should have submitted and did not."""
    rejected = next((index for index in range(len(interactions)) if _stays_rejected(interactions, index)), None)
    if rejected is not None:
        return rejected
    end = len(interactions)
    while end > 1 and signs_out(interactions[end - 1].label):
        end -= 1
    # What went out before the last fill lacks its value, and signing in is not the work.
    start = max((index for index in range(end) if interactions[index].kind == "fill"), default=0)
    start = max((index + 1 for index in range(start, end - 1) if interactions[index].signs_in), default=start)
    last = interactions[end - 1]
    submitted = max((index for index in range(start, end) if interactions[index].sent == Weight.SURE), default=None)
    for index in reversed(range(start if submitted is None else submitted + 1, end)):
        if _stalled(interactions[index]):
            return index
    if last.sent:
        return None
    if _CLOSES.fullmatch(last.label) and any(interaction.sent for interaction in interactions[start:end]):
        return None
    if _ACTS.search(last.label) and not _SHOWS.search(last.label):
        return end - 1
    goto_may_write = goto_follows and interactions[start].kind != "fill"
    return None if submitted is not None or goto_may_write else end - 1


def _stalled(interaction: Interaction) -> bool:
    if interaction.sent or interaction.kind == "fill":
        return False
    is_dead = interaction.on_control and not interaction.changed and not _CLOSES.fullmatch(interaction.label)
    return bool(interaction.form or interaction.objected or is_dead)


def _stays_rejected(interactions: Sequence[Interaction], index: int) -> bool:
    """Whether the page refused this form, and the steps went on to fill in another."""
    interaction = interactions[index]
    later = interactions[index + 1 :]
    if interaction.sent or not (interaction.form and interaction.objected):
        return False
    return any(each.kind == "fill" for each in later) and all(each.form != interaction.form for each in later)
