"""Every way in which the status of a stored call can change.

A call is first stored as `running` or `pending` (`Journal.begin`), or with its final status if it changed nothing
(`Journal.note`). After that it changes only by one of these transitions, as a compare-and-set (`Journal.move`).
"""

from dataclasses import dataclass

from agent_reach.core.action import OPEN, Status

_FAILED: tuple[Status, ...] = ("param_error", "denied", "busy", "error", "unknown")


@dataclass(frozen=True, slots=True)
class Transition:
    """The statuses that a stored call may have before a change, and those that it may be given."""

    before: tuple[Status, ...]
    after: tuple[Status, ...]


#: An approved call is about to be sent, or its workflow to start.
START = Transition(("pending",), ("running",))
#: An approved call failed admission or a guard, and was not sent.
REFUSE = Transition(("pending",), _FAILED)
#: It waits on: at another gate, with the news that its tool has changed, or for work that is done by hand.
PASS_ON = Transition(("pending",), ("pending",))
REJECT = Transition(("pending",), ("rejected",))
EXPIRE = Transition(("pending",), ("expired",))
#: A person says what came of work that they did by hand.
COMPLETE_BY_HAND = Transition(("pending",), ("ok", "error"))
#: A process that was stalled confirms that it still holds the call, before it sends.
RENEW = Transition(("running",), ("running",))
#: The sender stores the outcome. That also replaces the `unknown` of a process that took this one for dead.
FINISH = Transition(("running", "unknown"), ("ok", *_FAILED))
#: Nobody is sending it: its process died, or the commit that started it went unanswered.
RECOVER = Transition(("running",), ("unknown", "error"))
#: A person or the tool's `verify` read says what became of a write.
RESOLVE = Transition(("unknown",), ("ok", "error"))
#: A person corrects a resolution, while the task of the call is paused.
CORRECT = Transition(("ok", "error"), ("ok", "error"))
#: A workflow's call follows the state of its task.
FOLLOW_TASK = Transition(OPEN, (*OPEN, "ok", "error"))
