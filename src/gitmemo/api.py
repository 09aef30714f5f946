"""Memories is the public API. The CLI, the hooks, the MCP server and the page all call it."""

from __future__ import annotations

import builtins
import os
import subprocess
from collections.abc import Callable, Hashable, Sequence
from contextlib import AbstractContextManager
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, Unpack

from gitmemo import process
from gitmemo.environment import environ
from gitmemo.errors import GitmemoError
from gitmemo.git.urls import Project
from gitmemo.model import fields
from gitmemo.model.fields import EditedFields, Fields
from gitmemo.model.filters import Filter, LogFilter
from gitmemo.model.memory import SESSION_NOTE_TYPES, Memory
from gitmemo.recall.hits import BUDGET
from gitmemo.settings import SETTINGS, variable_of
from gitmemo.state import SET_UP, UNFINISHED_PURGE
from gitmemo.store import edit
from gitmemo.store.team_settings import is_team_setting
from gitmemo.store.watcher import Watcher
from gitmemo.store.workspace import PublicPart, Workspace

# A hook runs on every prompt, so each part is imported when it is first used.
if TYPE_CHECKING:
    from gitmemo.agents.agents import Agents
    from gitmemo.agents.installer import Installer
    from gitmemo.dream.dreams import Dreams
    from gitmemo.exchange import Exchange
    from gitmemo.recall.hits import Context, Hit
    from gitmemo.recall.recall import Recall
    from gitmemo.recall.staleness import Stale
    from gitmemo.status import Check, Status
    from gitmemo.store.inbox import Inbox
    from gitmemo.store.log import Activity, LogEntry
    from gitmemo.store.verify import Verdict
    from gitmemo.sync.news import News
    from gitmemo.sync.purge import PurgePlan
    from gitmemo.sync.syncer import SyncResult
    from gitmemo.sync.team import Team

_EVERY_ACTIVE = Filter()
_EVERY_COMMIT = LogFilter()
_OPTIONS = ("supersedes", "allow_secret")
_EDIT_OPTIONS = (*_OPTIONS, "based_on", *edit.ListEdits._fields)


class Cache:
    """A long-running process keeps this between calls, so that each call starts warm.

    It holds the vectors, and what git said about checkouts and stores. Threads may share it.
    """

    def __init__(self) -> None:
        from gitmemo.recall.by_path import PathIndex
        from gitmemo.recall.ranker import Ranker

        self.watcher = Watcher()
        self.ranker = Ranker()
        self.by_path = PathIndex()

    def wait_until_idle(self) -> None:
        """Return once no other thread is ranking."""
        with self.ranker.lock:
            pass


class Revision(NamedTuple):
    mark: Hashable  # It changes whenever the memories, the branch or the code's commit does.
    size: int  # The stores have at most this many memories.


class Memories(PublicPart):
    """Memories gives access to one checkout's memories. Use it from one thread at a time.

    A `reference` is an id, a unique prefix of one, or a citation. Failures are GitmemoError.
    """

    def __init__(self, workspace: Workspace, cache: Cache | None = None) -> None:
        self._workspace = workspace
        self._cache = cache

    @classmethod
    def open(
        cls,
        path: str | os.PathLike[str] = ".",
        *,
        source: str = "api",
        session: str | None = None,
        cache: Cache | None = None,
    ) -> Memories:
        workspace = Workspace(os.fspath(path), source, session, cache.watcher if cache else None)
        memories = cls(workspace, cache)
        if workspace.earlier_project() and (warning := memories.team.follow_id_change()):
            workspace.warn(warning)
        elif workspace.project_store in workspace.existing_stores:
            workspace.note_project()
        if os.path.exists(workspace.state.path(UNFINISHED_PURGE)):
            memories._finish_purge()
        return memories

    # These properties lead to the other parts of the API.

    @cached_property
    def team(self) -> Team:
        from gitmemo.sync.team import Team

        return Team(self._workspace)

    @cached_property
    def inbox(self) -> Inbox:
        from gitmemo.store.inbox import Inbox

        return Inbox(self._workspace)

    @cached_property
    def recall(self) -> Recall:
        from gitmemo.recall.recall import Recall

        if self._cache is None:
            return Recall(self._workspace)
        return Recall(self._workspace, self._cache.ranker, self._cache.by_path)

    @cached_property
    def dreams(self) -> Dreams:
        from gitmemo.dream.dreams import Dreams

        return Dreams(self._workspace, self.recall)

    @cached_property
    def exchange(self) -> Exchange:
        from gitmemo.exchange import Exchange

        return Exchange(self._workspace)

    @cached_property
    def agents(self) -> Agents:
        from gitmemo.agents.agents import Agents

        return Agents(self._workspace, self.recall)

    @property
    def installer(self) -> Installer:
        from gitmemo.agents.installer import Installer

        return Installer(self._workspace)

    # These properties say where the call is made from.

    @property
    def project(self) -> Project | None:
        return self._workspace.project

    @property
    def branch(self) -> str | None:
        return self._workspace.branch

    @property
    def root(self) -> str:
        """The root is the top of the checkout or, outside one, the folder that was opened."""
        return self._workspace.checkout.root or self._workspace.checkout.folder

    @property
    def session(self) -> str | None:
        return self._workspace.session

    @session.setter
    def session(self, session: str | None) -> None:
        self._workspace.session = session

    # These methods write.

    def remember(
        self,
        text: str,
        *,
        supersedes: Sequence[str] = (),
        allow_secret: bool = False,
        **given: Unpack[Fields],
    ) -> Memory:
        """Save a memory. Saving the same text twice makes one memory.

        What an agent writes for a shared project goes to the inbox: see `Memory.is_proposal`.
        """
        values = {**fields.flattened(given, _OPTIONS), "text": text}
        supersedes = fields.string_list(supersedes)
        return edit.remember(self._workspace, values, supersedes, allow_secret)

    def edit(
        self,
        reference: str,
        *,
        based_on: Memory | None = None,
        supersedes: Sequence[str] = (),
        allow_secret: bool = False,
        add_tags: Sequence[str] = (),
        remove_tags: Sequence[str] = (),
        add_paths: Sequence[str] = (),
        remove_paths: Sequence[str] = (),
        add_commands: Sequence[str] = (),
        remove_commands: Sequence[str] = (),
        **changes: Unpack[EditedFields],
    ) -> Memory:
        """Set fields; None resets one. A change since `based_on` is merged, never overwritten."""
        workspace, values = self._workspace, fields.flattened(changes, _EDIT_OPTIONS)
        supersedes = fields.string_list(supersedes)
        lists = edit.ListEdits(
            add_tags, remove_tags, add_paths, remove_paths, add_commands, remove_commands
        )
        return edit.edit(workspace, reference, values, based_on, supersedes, allow_secret, lists)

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
        workspace = self._workspace

        def restored(memory: Memory) -> Memory:
            if not memory.is_active:
                return memory.activated()
            if problem := workspace.store_of(memory).catalog.problems().get(memory.file):
                workspace.retract(problem)  # This write mends the file.
            else:
                workspace.inform(f"{memory.id} is active already, in the {memory.scope} scope.")
            return memory

        return self._change("restore", references, restored)

    def unchanged(self, memory: Memory) -> AbstractContextManager[None]:
        """Raise if a memory is no longer like this, and let nobody else change it meanwhile."""
        return edit.unchanged(self._workspace, memory)

    def settle_deletions(self, forget: bool) -> int:
        """Confirm a large deletion by hand, or put the files back. Return how many there were."""
        return sum(edit.settle_deletions(store, forget) for store in self._workspace.refresh())

    def undo(self, count: int = 1, *, commit: str | None = None) -> builtins.list[str]:
        """Take back your last operations, or the one that made `commit`. Return their subjects."""
        from gitmemo.store.undo import undo

        return undo(self._workspace, count, commit)

    def keep_unsaved(self, text: str) -> str:
        """Put text that could not be saved where the user can get it back, and return that path."""
        return edit.keep_unsaved(self._workspace, text)

    def plan_purge(self, reference: str) -> PurgePlan:
        """Return what `purge` would erase. Show its `warning` first."""
        from gitmemo.sync.purge import plan_purge

        return plan_purge(self._workspace, reference)

    def purge(self, reference: str | PurgePlan) -> PurgePlan:
        """Erase a memory from all history, the remote's included. This cannot be undone."""
        from gitmemo.sync.purge import purge

        plan = self.plan_purge(reference) if isinstance(reference, str) else reference
        purge(self._workspace, plan)
        self.team.sync_in_background()
        return plan

    def purge_secrets(self) -> int:
        """Redact the secrets in unpushed commits, and return how many there were."""
        from gitmemo.sync.purge import redact_unpushed

        redacted = sum(redact_unpushed(self._workspace, s) for s in self._workspace.existing_stores)
        self.team.sync_in_background()
        return redacted

    def sync(self) -> builtins.list[SyncResult]:
        return self.team.sync()

    # These methods read.

    def prepare_to_read(self) -> None:
        """Let git look for hand edits while the caller loads what it needs for its first read."""
        self._workspace.start_refresh()

    def get(self, reference: str) -> Memory:
        return self._workspace.find(reference)

    def get_just_saved(self, reference: str) -> Memory:
        """Return what another process has only just saved, without a look for hand edits."""
        with self._workspace.holding_still(is_fresh=True):
            return self._workspace.find(reference)

    def get_if_id(self, text: str) -> Memory | None:
        """Return the memory that `text` names, or None if it is a query."""
        return self._workspace.find_unless_word(text)

    def list(
        self, filter: Filter = _EVERY_ACTIVE, limit: int | None = None, skip: int = 0
    ) -> builtins.list[Memory]:
        """Return the chosen memories, the newest first."""
        return self._workspace.select(self._following_moves(filter), limit, skip)

    def count(self, filter: Filter = _EVERY_ACTIVE) -> int:
        return self._workspace.count(self._following_moves(filter))

    def search(
        self, query: str, limit: int = 10, filter: Filter = _EVERY_ACTIVE, skip: int = 0
    ) -> builtins.list[Hit]:
        """Return the best matches. With one `limit`, every `skip` gives a part of one order."""
        with self._workspace.holding_still():
            return self.recall.search(query, limit, self._following_moves(filter), skip)

    def context(
        self,
        prompt: str | None = None,
        *,
        paths: Sequence[str] = (),
        budget: int = BUDGET,
        explain: bool = False,
    ) -> Context:
        """Return what a fresh session is told: standing memories, sure matches and an index.

        `paths` are the files in play, and `budget` is in bytes. With no prompt either, the files
        being changed are in play.
        """
        warnings, prompt = self.team.warnings(), prompt or ""
        with self._workspace.holding_still():
            files = paths if paths or prompt.strip() else self.recall.files_being_changed()
            return self.recall.contexts().opening(prompt, files, warnings, (), budget, explain)

    def log(
        self,
        reference: str | None = None,
        limit: int = 20,
        skip: int = 0,
        filter: LogFilter = _EVERY_COMMIT,
    ) -> builtins.list[LogEntry]:
        """Return commits, the newest first. A merge that only joins others is left out."""
        from gitmemo.store.log import read_log

        memory = self.get(reference) if reference else None
        return read_log(self._workspace, memory, filter, limit, skip)

    def log_entry(self, commit: str, last: int, limit: int) -> LogEntry:
        """Return more of an entry: up to `limit` of its `last` files, which its `more` counts."""
        from gitmemo.store.log import read_entry

        return read_entry(self._workspace, commit, last, limit)

    def activity(self, days: int, filter: LogFilter = _EVERY_COMMIT) -> Activity:
        from gitmemo.store.log import activity

        return activity(self._workspace, days, filter)

    def news(self) -> News:
        """Return what has happened since `mark_read` was last called."""
        from gitmemo.sync.news import News

        return News(self._workspace)

    def has_news(self) -> bool:
        from gitmemo.sync.news import has_news

        return has_news(self._workspace)

    def mark_read(self, news: News) -> None:
        """Record that the user has seen this. What has arrived since it was read stays new."""
        from gitmemo.sync.news import mark_read

        mark_read(self._workspace, news)

    def revision(self) -> Revision:
        """Return what a caller needs to tell whether an earlier answer still holds."""
        workspace = self._workspace
        stores = workspace.refresh()
        mark = repr([store.scan for store in stores]), workspace.branch, workspace.checkout.commit
        return Revision(mark, sum(store.catalog.last_row for store in stores))

    # These methods deal with settings, health and the stores themselves.

    def settings(self) -> dict[str, Any]:
        """Return the user's settings and the team's, by name."""
        self._workspace.refresh()
        own = {name: self._workspace.settings[name] for name in SETTINGS}
        return own | self._workspace.team_settings.by_name()

    def configure(self, name: str, value: Any) -> None:
        """Change a setting. None goes back to the default, and a team setting is a commit."""
        if is_team_setting(name):
            edit.set_team_setting(self._workspace.store_for("project"), name, value)
            return
        if name == "llm.provider" and value is not None:
            from gitmemo.llm import checked_provider

            value = checked_provider(str(value))
        self._workspace.settings.set(name, value)
        if environ().get(variable_of(name)):
            self._workspace.warn(f"Saved, but {variable_of(name)} overrides it while that is set.")

    def types(self) -> builtins.list[str]:
        """Return the types that a memory can have here, the team's own included."""
        self._workspace.refresh()
        return self._workspace.team_settings.all_types

    def status(self, deep: bool = False) -> Status:
        """Return all that `gitmemo status` shows. `deep` also tests each part."""
        from gitmemo.status import read_status

        return read_status(self._workspace, deep)

    def checks(self, deep: bool = False) -> builtins.list[Check]:
        return self.status(deep).checks

    def verify(self) -> Verdict:
        """Check the stores for bad format, secrets and dangling links, and find stale memories.

        In a checkout of a memory branch, this checks that checkout's files instead.
        """
        from gitmemo.store.verify import is_memory_checkout, verify_folder, verify_stores

        if is_memory_checkout(self.root) and not self._workspace.is_inside_store:
            return verify_folder(self.root)
        results = self.recall.check()
        reasons = {r.memory.id: (r.memory, r.stale.reason) for r in results if r.stale}
        reasons |= {m.id: (m, reason) for m, reason in self.exchange.changed_sources()}
        doubts = [("stale", memory, reason) for memory, reason in reasons.values()]
        doubts += [("unsure", r.memory, r.doubt) for r in results if r.doubt and not r.stale]
        checked = {result.memory.id for result in results if result.is_checked} | reasons.keys()
        verdict = verify_stores(self._workspace, doubts)
        session_notes = self.count(Filter(types=tuple(SESSION_NOTE_TYPES)))
        return verdict._replace(unchecked=self.count() - session_notes - len(checked))

    def touched_by(self, base: str, folder: str | None = None) -> builtins.list[Stale]:
        """Return the memories that the changes to the code since the commit `base` touch.

        They come from `folder`, which is a checkout of a memory branch, or from the stores. With
        neither, they come from the code's remote.
        """
        from gitmemo.sync.change_review import review_change

        return review_change(self._workspace, base, folder)

    def take_notices(self) -> builtins.list[str]:
        """Return the warnings that arose since the last call, such as one about a broken file."""
        return self._workspace.take_warnings()

    def take_news(self, keep: bool = False) -> builtins.list[str]:
        """Return each change to standing memories, whole, and what syncs and dreams did unasked.

        Each is returned once. With `keep` it is for a script or an agent, and the user is told too.
        """
        from gitmemo.sync.announcements import telling_news, unrepeated

        with telling_news(self._workspace, keep) as lines:
            return unrepeated(self._workspace, lines) if keep else lines

    def create_store(self) -> None:
        """Make the project's store, and note that this machine is set up for it to last."""
        self._workspace.leave_superproject()
        with self._workspace.transaction(self._workspace.store_for("project")):
            self._workspace.state.write(SET_UP, True)

    def store_folder(self, personal: bool = False, org: bool = False) -> str:
        return self._workspace.chosen_store(personal, org).folder

    def run_git(
        self,
        arguments: Sequence[str],
        personal: bool = False,
        capture: bool = False,
        org: bool = False,
    ) -> subprocess.CompletedProcess[str]:
        """Run git in a store, as the user would. Unless `capture` is set, it has the terminal."""
        store = self._workspace.chosen_store(personal, org)
        if not store.exists:
            raise GitmemoError(
                "There is no store yet.", "Run `gitmemo init` or `gitmemo remember`."
            )
        store.repair()
        store.configure_git()
        return store.git.run_for_user(arguments, capture)

    def _following_moves(self, chosen: Filter) -> Filter:
        if not chosen.paths or not self._workspace.refresh():
            return chosen
        former = self.recall.former_paths(
            list(map(self._workspace.checkout.relative, chosen.paths))
        )
        rooted = (os.path.join(self.root, path.lstrip("/")) for path in former)
        return chosen._replace(paths=(*chosen.paths, *rooted))

    def _finish_purge(self) -> None:
        if self._cache or self._workspace.source == "hook":  # Neither may wait for the network.
            process.start_job(self._workspace.checkout.folder, "path")  # Any command finishes it.
        else:
            from gitmemo.sync.purge import finish_purge

            finish_purge(self._workspace)

    def _change(
        self, operation: str, references: Sequence[str | Memory], change: Callable[[Memory], Memory]
    ) -> builtins.list[Memory]:
        memories = [self.get(item) if isinstance(item, str) else item for item in references]
        return edit.change_each(self._workspace, operation, memories, change)
