"""A briefing chooses what to tell an agent at each point of a session, and says nothing twice."""

from collections.abc import Collection, Sequence
from zlib import crc32

from gitmemo.agents.sessions import State
from gitmemo.model.memory import Memory
from gitmemo.recall.context import Contexts, has_subject
from gitmemo.recall.hits import Context, Hit
from gitmemo.recall.recall import Recall
from gitmemo.store.workspace import Workspace
from gitmemo.sync.team import Team

# The opening and the first prompt's matches and candidates aim to stay within this many bytes.
_START_AND_FIRST_PROMPT = 10_500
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
        self, prompt: str = "", notes: Sequence[Memory] = (), known: Collection[str] = ()
    ) -> Context:
        """Brief an agent whose context is empty. Its host tells it the memories in `known`."""
        disputed = self._disputed()
        self._state.update(standing=self._standing(), disputed=disputed, prompts=0, listed=[])
        self._state.update(shown=self._versions(set(known) - disputed.keys()), cut=[], reminded={})
        self._state["orders"] = {}
        warnings = Team(self._workspace).warnings()
        context = self._contexts().opening(prompt, (), warnings, notes)
        self._state["first_room"] = _START_AND_FIRST_PROMPT - len(context.text.encode())
        return self._noted(context)

    def news(self, prompt: str) -> Context:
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
        reworded, withdrawn = self._changed_orders()
        gone = sorted({*before, *withdrawn} - standing.keys())
        warnings = [f"No longer standing: {_citations(gone)}"] if gone else []
        first_room = self._state.get("first_room")
        context = self._contexts(seen).for_prompt(
            prompt, warnings, has_arrivals, first_room, reworded
        )
        # After "hello", the prompt that says what the session is about is still to come.
        if first_room is not None and has_subject(prompt):
            del self._state["first_room"]
        return self._noted(context)

    def on_files(self, paths: Sequence[str]) -> Context:
        """Return what is about these files. A rule that was cut gets a second try."""
        cut = set(self._state.get("cut", ()))
        context = self._noted(self._contexts(self._seen() - cut).for_files(paths))
        self.note_read(cut.intersection(context.given))
        return context

    def on_failure(self, error: str) -> Context:
        """Recall what matches an error, even if it was shown before.

        It comes again only for an error that has other words of it, since the first may have
        matched by chance.
        """
        reminded: dict[str, list[str]] = self._state.setdefault("reminded", {})

        def is_news(hit: Hit) -> bool:
            earlier = reminded.get(hit.memory.id)
            # The session's state holds no words of a memory, so that a purge need not reach it.
            words = {f"{crc32(word.encode()):x}" for word in hit.matched}
            reminded[hit.memory.id] = sorted(words.union(earlier or ()))
            return earlier is None or not words.issubset(earlier)

        return self._noted(self._contexts().for_failure(error, is_news))

    def on_command(self, command: str) -> Context:
        """Return what the agent must be told before it runs a command, at most once each."""
        had_whole = self._seen() - set(self._state.get("cut", ()))
        context = self._noted(self._contexts(had_whole).for_command(command))
        # Even what had no room counts as told, or the second try would be declined too.
        self.note_read([*context.given, *(m.id for m in context.listed), *context.omitted])
        return context

    def note_read(self, ids: Collection[str]) -> None:
        """Note that the agent has had these memories whole."""
        self._state["shown"] = self._state.get("shown", {}) | self._versions(ids)
        self._state["cut"] = [id_ for id_ in self._state.get("cut", ()) if id_ not in ids]

    def _changed_orders(self) -> tuple[list[Memory], list[str]]:
        """Return the reworded, and the ids of the retired, among the rules that came with a file.

        The agent goes on obeying those, and what came before a command, until it is told otherwise.
        """
        before = self._state.get("orders", {})
        now = self._state["orders"] = self._versions(before)
        changed = [memory_id for memory_id, _ in now.items() - before.items()]
        reworded = [m for store in self._stores for m in store.catalog.with_ids(changed)]
        return [memory for memory in reworded if memory.is_active], list(before.keys() - now.keys())

    def _contexts(self, seen: set[str] | None = None) -> Contexts:
        whole = self._seen() if seen is None else seen
        return self._recall.contexts(whole, self._state.get("listed", ()))

    def _seen(self) -> set[str]:
        """Return the ids of the memories that were shown and still read the same."""
        shown = self._state.get("shown", {})
        return {memory_id for memory_id, _ in self._versions(shown).items() & shown.items()}

    def _noted(self, context: Context) -> Context:
        self.note_read(context.given)
        orders = [memory.id for memory in context.recalled if memory.steers]
        self._state["orders"] = self._state.get("orders", {}) | self._versions(orders)
        self._state["cut"] += [memory_id for memory_id in orders if memory_id in context.shortened]
        lined = [*context.shortened, *(memory.id for memory in context.listed)]
        self._state["listed"] = sorted({*self._state.get("listed", ()), *lined})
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
