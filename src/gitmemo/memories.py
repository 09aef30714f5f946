"""The public API. The CLI, the hooks, the MCP server and the web page all call this."""

from __future__ import annotations

import builtins
import os
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from gitmemo.model.filters import Filter
from gitmemo.model.memory import Memory
from gitmemo.store.store import Store
from gitmemo.store.workspace import Workspace
from gitmemo.sync.team import Team

# A hook runs on every prompt, so each part is imported when it is first used.
if TYPE_CHECKING:
    from gitmemo.checks import Check
    from gitmemo.dream.dreams import Dreams
    from gitmemo.exchange import Exchange
    from gitmemo.recall.hits import Context, Hit
    from gitmemo.recall.recall import Recall
    from gitmemo.store.history import LogEntry
    from gitmemo.sync.purge import PurgePlan
    from gitmemo.sync.syncer import SyncResult

_EVERY_ACTIVE = Filter()


class Memories:
    """The memories of one checkout. Use it from one thread at a time.

    A `reference` is an id, a unique prefix of one, or a citation. Failures are GitmemoError.
    """

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.team = Team(workspace)
        workspace.after_commit.append(self._after_commit)

    @classmethod
    def open(
        cls, path: str | os.PathLike[str] = ".", *, source: str = "api", session: str | None = None
    ) -> Memories:
        memories = cls(Workspace(os.fspath(path), source, session))
        if warning := memories.team.follow_id_change():
            memories.workspace.notify(warning)
        elif memories.workspace.project_store in memories.workspace.existing_stores:
            memories.workspace.note_project()
        return memories

    @cached_property
    def recall(self) -> Recall:
        from gitmemo.recall.recall import Recall

        return Recall(self.workspace)

    @cached_property
    def exchange(self) -> Exchange:
        from gitmemo.exchange import Exchange

        return Exchange(self.workspace)

    def create_store(self) -> Store:
        """Make the project's store now. The first write would otherwise."""
        store = self.workspace.store_for("project")
        with store.writing():
            self._note_project()
        return store

    @cached_property
    def dreams(self) -> Dreams:
        from gitmemo.dream.dreams import Dreams

        return Dreams(self.workspace, self.recall)

    def remember(
        self,
        text: str,
        *,
        supersedes: Sequence[str] = (),
        allow_secret: bool = False,
        **fields: Any,
    ) -> Memory:
        """Save a memory with any fields of the format. The same text twice is one memory."""
        from gitmemo.store.drafts import with_named_files
        from gitmemo.store.edit import remember

        values = with_named_files(self.workspace, {**fields, "text": text})
        return remember(self.workspace, values, supersedes, allow_secret)

    def edit(
        self,
        reference: str,
        *,
        based_on: Memory | None = None,
        supersedes: Sequence[str] = (),
        allow_secret: bool = False,
        **fields: Any,
    ) -> Memory:
        """Set fields; None resets one. A change since `based_on` is merged, never overwritten."""
        from gitmemo.store.edit import edit

        return edit(self.workspace, reference, fields, based_on, supersedes, allow_secret)

    def pin(self, reference: str) -> Memory:
        return self._change("pin", [reference], lambda memory: memory._replace(pinned=True))[0]

    def unpin(self, reference: str) -> Memory:
        return self._change("unpin", [reference], lambda memory: memory._replace(pinned=False))[0]

    def forget(self, *references: str | Memory, reason: str | None = None) -> builtins.list[Memory]:
        """Retire memories. Their files stay, and `restore` brings them back."""
        return self._change(
            "forget", references, lambda m: m if m.status == "forgotten" else m.forgotten(reason)
        )

    def restore(self, *references: str | Memory) -> builtins.list[Memory]:
        return self._change("restore", references, lambda m: m if m.is_active else m.activated())

    def settle_deletions(self, forget: bool) -> int:
        """Confirm a large deletion by hand, or put the files back. Returns how many there were."""
        from gitmemo.store.adoption import settle_deletions

        return sum(settle_deletions(store, forget) for store in self.workspace.refresh())

    def undo(self, count: int = 1, *, commit: str | None = None) -> builtins.list[str]:
        """Take back your last operations, or the one that made `commit`. Returns their subjects."""
        from gitmemo.store.undo import undo

        return undo(self.workspace, count, commit)

    def get(self, reference: str) -> Memory:
        return self.workspace.find(reference)

    def list(
        self, filter: Filter = _EVERY_ACTIVE, limit: int | None = None, skip: int = 0
    ) -> builtins.list[Memory]:
        """Newest first."""
        return self.workspace.select(filter, limit, skip)

    def count(self, filter: Filter = _EVERY_ACTIVE) -> int:
        return self.workspace.count(filter)

    def search(
        self, query: str, limit: int = 10, filter: Filter = _EVERY_ACTIVE, **options: Any
    ) -> builtins.list[Hit]:
        return self.recall.search(query, limit, filter, **options)

    def context(self, prompt: str | None = None, **options: Any) -> Context:
        """What an agent should be told: the standing memories, and those relevant to `prompt`."""
        return self.recall.context(prompt, self.team.warnings(), **options)

    def log(
        self, reference: str | None = None, limit: int = 20, skip: int = 0
    ) -> builtins.list[LogEntry]:
        from gitmemo.store.history import read_log

        return read_log(self.workspace, self.get(reference) if reference else None, limit, skip)

    def activity(self, days: int) -> dict[str, int]:
        """Commits on each of the last `days` UTC days, oldest first."""
        from gitmemo.store.history import activity

        return activity(self.workspace, days)

    def sync(self) -> builtins.list[SyncResult]:
        return self.team.sync()

    def purge(self, target: str | PurgePlan) -> PurgePlan:
        """Erase a memory from all history, the remote's included. It cannot be undone."""
        plan = self.team.purge(target)
        if self.exchange.has_copies:
            self.exchange.bridge()
        return plan

    def settings(self) -> dict[str, Any]:
        from gitmemo.store.configuring import all_settings

        return all_settings(self.workspace)

    def configure(self, name: str, value: Any) -> None:
        """None goes back to the default. A team setting is a commit."""
        from gitmemo.store.configuring import configure

        configure(self.workspace, name, value)

    def checks(self, deep: bool = False) -> builtins.list[Check]:
        """The state of each part. `deep` also tests them, over the network too."""
        from gitmemo.store.health import store_checks

        parts = (self.team, self.recall, self.dreams, self.exchange)
        return store_checks(self.workspace, deep) + [c for part in parts for c in part.checks(deep)]

    def take_notices(self) -> builtins.list[str]:
        """What the user should hear of since the last call, broken files included."""
        return self.workspace.take_notices()

    def _change(
        self, operation: str, references: Sequence[str | Memory], change: Callable[[Memory], Memory]
    ) -> builtins.list[Memory]:
        from gitmemo.store.edit import change_each

        memories = [self.get(item) if isinstance(item, str) else item for item in references]
        return change_each(self.workspace, operation, memories, change)

    def _note_project(self) -> None:
        if self.workspace.earlier_project() is None:
            self.workspace.note_project()

    def _after_commit(self, store: Store) -> None:
        self._note_project()
        self.team.after_commit(store)
