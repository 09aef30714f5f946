"""A briefing chooses what to tell an agent at each point of a session, and says nothing twice."""

from collections.abc import Collection, Sequence

from gitmemo.agents.sessions import State
from gitmemo.model.filters import Filter
from gitmemo.model.memory import Memory
from gitmemo.recall.hits import Context
from gitmemo.recall.recall import Recall
from gitmemo.store.workspace import Workspace
from gitmemo.sync.team import Team

_TOOL_BUDGET = 3000  # A turn may read dozens of files.
_MAX_CITED = 10


class Briefing:
    """A Briefing notes in `state` what one agent has in its context. Refresh the stores first."""

    def __init__(self, workspace: Workspace, recall: Recall, state: State) -> None:
        self._workspace = workspace
        self._recall = recall
        self._stores = workspace.existing_stores
        self._state = state

    @property
    def has_opened(self) -> bool:
        return "standing" in self._state

    @property
    def prompts(self) -> int:
        """The user has sent this many prompts since the opening."""
        return int(self._state.get("prompts", 0))

    def close(self) -> bool:
        """Note that the opening has ceased to apply, and return whether there was one."""
        return self._state.pop("standing", None) is not None

    def opening(
        self, prompt: str | None = None, notes: Sequence[Memory] = (), known: Collection[str] = ()
    ) -> Context:
        """Brief an agent whose context is empty. Its host tells it the memories in `known`."""
        disputed = self._disputed()
        shown = self._versions(set(known) - disputed.keys())
        self._state.update(
            standing=self._standing(), disputed=disputed, shown=shown, reminded=[], prompts=0
        )
        # With guessing, any fact that an agent called important would reach every session.
        context = self._recall.context(
            prompt, Team(self._workspace).warnings(), exclude=shown, include=notes, guess=False
        )
        return self._noted(context)

    def news(self, prompt: str | None) -> str:
        """Return the changes to standing memories, new disputes, and what the prompt recalls."""
        before, standing = self._state["standing"], self._standing()
        disputed = self._disputed()
        newly_disputed = dict(disputed.items() - self._state.get("disputed", {}).items())
        self._state.update(standing=standing, disputed=disputed, prompts=self.prompts + 1)
        unchanged = {memory_id for memory_id, _ in standing.items() & before.items()}
        has_arrivals = len(unchanged) < len(standing) or bool(newly_disputed)
        seen = self._seen()
        if has_arrivals:
            seen |= unchanged
        seen -= newly_disputed.keys()
        gone = sorted(before.keys() - standing.keys())
        warnings = [f"No longer standing: {_citations(gone)}"] if gone else []
        context = self._recall.context(
            prompt, warnings, standing=has_arrivals, exclude=seen, guess=False
        )
        return self._noted(context).text

    def on_files(self, paths: Sequence[str]) -> str:
        context = self._recall.context(
            paths=paths, standing=False, exclude=self._seen(), budget=_TOOL_BUDGET
        )
        return self._noted(context).text

    def on_failure(self, failure: str) -> str:
        """Recall the pitfalls that match a failure, once each, even those shown at the opening."""
        reminded = self._state.get("reminded", [])
        pitfalls = Filter(types=("pitfall",))
        context = self._recall.context(
            failure, standing=False, exclude=reminded, filter=pitfalls, budget=_TOOL_BUDGET
        )
        self._state["reminded"] = reminded + [memory.id for memory in context.recalled]
        return self._noted(context).text

    def _seen(self) -> set[str]:
        """Return the ids of the memories that were shown and still read the same."""
        shown = self._state.get("shown", {})
        return {memory_id for memory_id, _ in self._versions(shown).items() & shown.items()}

    def _noted(self, context: Context) -> Context:
        whole = [memory for memory in context.standing if memory.id not in context.shortened]
        ids = [memory.id for memory in whole + context.recalled]
        self._state["shown"] = self._state.get("shown", {}) | self._versions(ids)
        return context

    def _standing(self) -> dict[str, str]:
        recalled = map(self._workspace.recalled_in, self._stores)
        return self._versions([id_ for selection in recalled for id_ in selection.standing_ids()])

    def _disputed(self) -> dict[str, str]:
        """Return a mark for each disputed memory, which changes as versions come and go."""
        return {
            memory_id: f"{len(dispute.versions)} {' '.join(dispute.ids)}"
            for dispute in self._workspace.disputes()
            for memory_id in dispute.ids
        }

    def _versions(self, ids: Collection[str]) -> dict[str, str]:
        """Return a mark for each active memory, which changes with its text, pin or dispute."""
        if not ids:
            return {}
        return dict(pair for store in self._stores for pair in store.catalog.versions(ids).items())


def _citations(ids: Sequence[str]) -> str:
    more = f" and {len(ids) - _MAX_CITED} more" if len(ids) > _MAX_CITED else ""
    return " ".join(f"[memo:{memory_id}]" for memory_id in ids[:_MAX_CITED]) + more
