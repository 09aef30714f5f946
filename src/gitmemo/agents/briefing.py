"""What to tell an agent at each point of a session, without saying anything twice."""

import json
from collections.abc import Collection, Sequence
from typing import Any

from gitmemo.agents.sessions import State
from gitmemo.memories import Memories
from gitmemo.model.filters import Filter
from gitmemo.model.memory import Memory
from gitmemo.recall.hits import Context
from gitmemo.store.disputes import find_disputes
from gitmemo.store.store import Store

_TOOL_BUDGET = 3000  # A turn may read dozens of files.
_MAX_CITED = 10


class Briefing:
    """`state` holds what this agent has in its context. The stores must be freshly refreshed."""

    def __init__(self, memories: Memories, state: State) -> None:
        self._memories = memories
        self._stores = memories.workspace.existing_stores
        self._state = state

    @property
    def has_opened(self) -> bool:
        return "standing" in self._state

    @property
    def prompts(self) -> int:
        """How many there were since the opening."""
        return int(self._state.get("prompts", 0))

    def close(self) -> bool:
        """Note that the agent no longer goes by what it was told. False if it was told nothing."""
        return self._state.pop("standing", None) is not None

    def opening(
        self, prompt: str | None = None, notes: Sequence[Memory] = (), known: Collection[str] = ()
    ) -> Context:
        """For an empty context. The host itself tells the agent the memories in `known`."""
        disputed = self._disputed()
        shown = self._with_ids(set(known) - disputed.keys())
        self._state.update(
            standing=self._standing(), disputed=disputed, shown=shown, reminded=[], prompts=0
        )
        # No guesses: any fact that an agent called important would reach every session.
        context = self._memories.context(prompt, exclude=shown, include=notes, guess=False)
        return self._noted(context)

    def news(self, prompt: str | None) -> str:
        """Standing memories that came, changed or went, new disputes, and what is relevant."""
        before, standing = self._state["standing"], self._standing()
        disputed = self._disputed()
        contested = dict(disputed.items() - self._state.get("disputed", {}).items())
        self._state.update(standing=standing, disputed=disputed, prompts=self.prompts + 1)
        unchanged = {memory_id for memory_id, _ in standing.items() & before.items()}
        has_arrivals = len(unchanged) < len(standing) or bool(contested)
        seen = (self._seen() | (unchanged if has_arrivals else set())) - contested.keys()
        gone = sorted(before.keys() - standing.keys())
        notices = [f"No longer standing: {_citations(gone)}"] if gone else []
        context = self._memories.recall.context(
            prompt, notices, standing=has_arrivals, exclude=seen, guess=False
        )
        return self._noted(context).text

    def on_files(self, paths: Sequence[str]) -> str:
        context = self._memories.recall.context(
            paths=paths, standing=False, exclude=self._seen(), budget=_TOOL_BUDGET
        )
        return self._noted(context).text

    def on_failure(self, failure: str) -> str:
        """Pitfalls are standing, so one was likely shown long ago. It is worth one reminder."""
        reminded = self._state.get("reminded", [])
        pitfalls = Filter(types=("pitfall",))
        context = self._memories.recall.context(
            failure, standing=False, exclude=reminded, filter=pitfalls, budget=_TOOL_BUDGET
        )
        self._state["reminded"] = reminded + [memory.id for memory in context.recalled]
        return self._noted(context).text

    def _seen(self) -> set[str]:
        """Those that were shown, and still read the same."""
        shown = self._state.get("shown", {})
        return {memory_id for memory_id, _ in self._with_ids(shown).items() & shown.items()}

    def _noted(self, context: Context) -> Context:
        whole = [memory for memory in context.standing if memory.id not in context.shortened]
        ids = [memory.id for memory in whole + context.recalled]
        self._state["shown"] = self._state.get("shown", {}) | self._with_ids(ids)
        return context

    def _standing(self) -> dict[str, str]:
        recalled, parameters = self._memories.workspace.recalled_condition()
        return versions(self._stores, f"standing AND {recalled}", parameters)

    def _disputed(self) -> dict[str, str]:
        """By id, a mark that changes when the memory's dispute gains or loses a version."""
        return {
            memory_id: f"{len(dispute.versions)} {' '.join(dispute.ids)}"
            for dispute in find_disputes(self._memories.workspace)
            for memory_id in dispute.ids
        }

    def _with_ids(self, ids: Collection[str]) -> dict[str, str]:
        condition = "status = 'active' AND id IN (SELECT value FROM json_each(?))"
        return versions(self._stores, condition, [json.dumps(list(ids))]) if ids else {}


def versions(stores: Sequence[Store], condition: str, parameters: Sequence[Any]) -> dict[str, str]:
    """By id, a mark that changes when the memory's text, pin or dispute does."""
    query = f"SELECT id, pinned || has_rivals || digest FROM memories WHERE {condition}"
    return dict(row for s in stores for row in s.catalog.database.execute(query, parameters))


def _citations(ids: Sequence[str]) -> str:
    more = f" and {len(ids) - _MAX_CITED} more" if len(ids) > _MAX_CITED else ""
    return " ".join(f"[memo:{memory_id}]" for memory_id in ids[:_MAX_CITED]) + more
