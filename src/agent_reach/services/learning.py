"""A question that led to a successful call is proposed as an example of that tool. An admin decides."""

import asyncio
import time
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

from agent_reach.auth import rights
from agent_reach.catalog.search.found import Found
from agent_reach.core.action import Action
from agent_reach.core.call import check_label
from agent_reach.core.caller import Caller, ExternalUser
from agent_reach.core.errors import BadRequest
from agent_reach.core.secret_names import MASK
from agent_reach.credentials.secrets import MIN_LENGTH
from agent_reach.pipeline.runtime import Runtime
from agent_reach.results.redaction import mask_personal
from agent_reach.services.search import ToolSearch
from agent_reach.store.examples import Examples
from agent_reach.store.retention import DAY

MAX_QUESTION = 300
MAX_REMEMBERED = 10_000
#: A call made longer than this after a search is not taken for its answer.
WINDOW_S = 900
ADMINS_ONLY = "only an admin user, in person, may see or decide examples, since they hold users' words"


@dataclass(slots=True)
class _Question:
    """A recent search query, kept until a successful call shows which tool answered it."""

    text: str
    asked_at: float
    answered: bool = False


class Learning:
    """Proposes search queries as examples of the tools that they led to, and feeds accepted ones to search."""

    def __init__(self, runtime: Runtime, tool_search: ToolSearch) -> None:
        self._runtime = runtime
        self._tool_search = tool_search
        self._examples = Examples(runtime.journal.database)
        #: The latest question of each caller's session and trace, oldest first.
        self._asked: dict[Hashable, _Question] = {}
        self._revision: tuple[Any, ...] = (0, None)
        self._syncing = asyncio.Lock()
        tool_search.listeners.append(self._on_search)
        runtime.observers.append(self._on_call)

    def reset(self) -> None:
        """After `semantic_router` has changed, the next `sync` tells the new engine what was learned."""
        self._revision = (0, None)
        self._asked.clear()

    async def examples(self, admin: Caller, status: str = "proposed") -> list[dict[str, Any]]:
        rights.require_admin(admin, ADMINS_ONLY)
        if status not in ("proposed", "accepted"):
            raise BadRequest('status must be "proposed" or "accepted"')
        return await self._examples.having(status)

    async def decide(self, admin: Caller, example_id: str, accept: bool) -> dict[str, Any]:
        """An accepted example can still be dismissed."""
        rights.require_admin(admin, ADMINS_ONLY)
        check_label("id", example_id)
        example = await self._examples.decide(example_id, accept, admin.user_name)
        await self.sync()
        return example

    async def sync(self) -> None:
        """Hands search the examples that any process has accepted."""
        async with self._syncing:
            revision = await self._examples.revision()
            if revision == self._revision:
                return
            learned: dict[str, list[str]] = {}
            for example in await self._examples.having("accepted"):
                learned.setdefault(example["tool"], []).append(example["query"])
            self._tool_search.engine.set_learned(learned)
            self._revision = revision

    async def prune(self) -> float:
        """Deletes proposals older than the retention of calls. Gives the seconds until the next run."""
        keep_s = self._runtime.snapshot.settings.retention.calls_days * DAY
        await self._examples.prune(time.time() - keep_s)
        return min(max(keep_s / 4, 1), 300)

    def _on_search(self, caller: Caller, session: str | None, query: str, found: Found) -> None:
        if not self._runtime.snapshot.settings.semantic_router.learn:
            return
        text = " ".join(query.split())
        # One that is too long still displaces the question before it.
        question = _Question(text if len(text) <= MAX_QUESTION else "", time.time())
        who = caller.user_name, caller.agent_name, isinstance(caller.user, ExternalUser)
        for key in _keys(who, found.trace_id, session):
            self._asked.pop(key, None)
            self._asked[key] = question
        while len(self._asked) > MAX_REMEMBERED:
            del self._asked[next(iter(self._asked))]

    def _on_call(self, action: Action) -> None:
        if not self._asked or action.status != "ok" or action.reference:
            return
        keys = _keys((action.user, action.agent, action.external), action.trace_id, action.session)
        question = next((self._asked[key] for key in keys if key in self._asked), None)
        if question is None or question.answered or not 0 <= action.created_at - question.asked_at <= WINDOW_S:
            return
        compiled = self._runtime.snapshot.registry.index.find(action.tool)
        if compiled is None or compiled.builtin:
            return
        question.answered = True
        if action.masked_args:  # the question may hold the same secret
            return
        if question.text and question.text.casefold() not in map(str.casefold, compiled.tool.examples):
            self._runtime.background.spawn(self._examples.propose(compiled.tool.name, self._scrubbed(question.text)))

    def _scrubbed(self, text: str) -> str:
        directory = self._runtime.snapshot.directory
        for party in (*directory.users.values(), *directory.agents.values()):
            if party.token and len(party.token) >= MIN_LENGTH:
                text = text.replace(party.token, MASK)
        return mask_personal(self._runtime.secrets.text(text))


def _keys(who: Hashable, trace_id: str | None, session: str | None) -> list[Hashable]:
    """The keys under which a question is remembered. The trace comes first, since it is more specific."""
    return [(who, kind, name) for kind, name in (("trace", trace_id), ("session", session)) if name]
