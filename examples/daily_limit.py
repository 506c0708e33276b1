"""A check that limits what each user's calls may spend in a day.

    LIMIT = DailyLimit({"pay": "amount"}, limit=1000, ledger="/var/lib/shop/spending.db")

Give that to `reach.add_check`, or name it in an entry point: `daily_limit = "shop_rules:LIMIT"`.

It reserves the amount when it allows a call, so calls that run side by side, or wait for a yes, cannot overspend
together. The ledger is a SQLite file, which outlasts a restart and is shared by the processes of one machine.
"""

import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from datetime import date
from decimal import Decimal
from pathlib import Path

from agent_reach import Action
from agent_reach.plugin import Allow, Check, Deny, ProposedCall

NOT_POSITIVE = {"en": "{name} must be a number above 0", "zh": "{name} 必须是大于 0 的数"}
OVER_LIMIT = {
    "en": "{amount} is more than the {left} left of today's limit of {limit}",
    "zh": "今日限额 {limit} 仅剩 {left}，不足 {amount}",
}


class DailyLimit(Check):
    """Denies a call that would take its user, or with none its agent, over the day's limit."""

    def __init__(self, amounts: Mapping[str, str], limit: int | Decimal, ledger: str | Path) -> None:
        """`amounts` names each tool that spends, and the argument that says how much. List their fallbacks too."""
        if not Path(ledger).is_absolute():
            raise ValueError("ledger must be an absolute path, or each folder would have a limit of its own")
        self.amounts = amounts
        self.limit = limit
        self.ledger = ledger

    def decide(self, call: ProposedCall) -> Allow | Deny:
        if call.tool not in self.amounts:
            return Allow()
        name = self.amounts[call.tool]
        amount = Decimal(str(call.args[name]))  # if this raises, the call is denied
        if not amount > 0:
            return Deny(NOT_POSITIVE[call.language].format(name=name))
        spender = f"user {call.user}" if call.user else f"agent {call.agent}"
        today = date.today().isoformat()
        with self._transaction() as ledger:
            # The call is decided again after a yes, and must not count against itself then.
            others = ledger.execute(
                "SELECT amount FROM spending WHERE spender = ? AND day = ? AND action_id != ?",
                (spender, today, call.action_id),
            )
            left = self.limit - sum(Decimal(spent) for (spent,) in others)
            if amount > left:
                return Deny(OVER_LIMIT[call.language].format(amount=amount, left=left, limit=self.limit))
            if call.phase != "replay":
                ledger.execute(
                    "REPLACE INTO spending VALUES (?, ?, ?, ?)", (call.action_id, spender, today, str(amount))
                )
        return Allow()

    def observe(self, action: Action) -> None:
        """A call that is `unknown`, or failed part of the way, may have spent its amount, and so still counts."""
        if action.had_no_effect:
            with self._transaction() as ledger:
                ledger.execute("DELETE FROM spending WHERE action_id = ?", (action.action_id,))

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        """Takes the write lock first, so that two calls cannot both be given the last of the limit."""
        with closing(sqlite3.connect(self.ledger)) as ledger, ledger:
            ledger.execute("BEGIN IMMEDIATE")
            ledger.execute("CREATE TABLE IF NOT EXISTS spending (action_id PRIMARY KEY, spender, day, amount)")
            yield ledger
