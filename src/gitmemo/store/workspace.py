"""A Workspace shows the two stores as they look from one checkout, branch and session."""

import os
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import wraps
from types import FunctionType
from typing import Any, TypeVar

from gitmemo.environment import environ, home_folder
from gitmemo.errors import GitError, GitmemoError, NotFoundError, VanishedError
from gitmemo.git.checkout import (
    Author,
    Checkout,
    Project,
    identify,
    port_of,
    project_of_url,
    project_override,
    remote_url,
)
from gitmemo.model import timestamps
from gitmemo.model.disputes import Dispute
from gitmemo.model.filters import Filter
from gitmemo.model.memory import (
    AGENT_CALLERS,
    SCOPES,
    TEAM_SCOPES,
    TYPES,
    Memory,
    branch_namespaces,
    namespace,
    proposals_namespace,
    store_kind,
)
from gitmemo.model.text import one_line
from gitmemo.notices import Notices
from gitmemo.settings import Settings
from gitmemo.state import SERVER_PORTS, WITHHELD_NAMES, LocalState
from gitmemo.store.catalog import is_damage, may_be_deleted
from gitmemo.store.message import new_change
from gitmemo.store.query import Selection, Viewpoint, newest_first, recalled_in, select
from gitmemo.store.remote import remote_of
from gitmemo.store.repository import (
    known_projects,
    personal_folder,
    project_folder,
    project_of_folder,
)
from gitmemo.store.store import Store
from gitmemo.store.team_settings import TeamSettings
from gitmemo.store.transaction import Transaction
from gitmemo.store.usage import Usage
from gitmemo.store.watcher import Watcher

_Result = TypeVar("_Result")

SHORTEST_SAFE_PREFIX = 6
_NOTED_PROJECT = "gitmemo.project"
_NOTED_FOLDER = "gitmemo.folder"


class Workspace:
    """A Workspace is the context of a call: who makes it, from where, and with which stores."""

    def __init__(
        self, folder: str, source: str, session: str | None = None, watcher: Watcher | None = None
    ) -> None:
        self._watcher = watcher
        self._warnings: list[str] = []
        self._is_holding_still = False
        self._is_in_submodule = self._is_own_project = False
        self._other_stores: dict[Project, Store] = {}
        self.source = source  # It is cli, api, web, hook, or one of AGENT_CALLERS.
        self.is_agents = source in AGENT_CALLERS
        self.session = session or environ().get("GITMEMO_SESSION") or None
        self.home = home_folder()
        self.checkout = self._read_checkout(folder)
        self.settings = Settings(self.home)
        self.project: Project | None = None
        self.project_store: Store | None = None
        self.personal_store = Store(self, None, watcher)
        self._identify()

    def _read_checkout(self, folder: str) -> Checkout:
        """A submodule counts as a folder of its superproject, unless it has memories of its own."""
        read = self._watcher.checkout if self._watcher else Checkout
        checkout = read(folder)
        superproject = checkout.superproject
        self._is_in_submodule = self._is_in_submodule or superproject is not None
        if superproject is None or self._is_own_project or self._has_used_memories(checkout):
            return checkout
        outer = self._read_checkout(superproject)
        return outer.seen_from(checkout.folder) if self._has_used_memories(outer) else checkout

    def leave_superproject(self) -> None:
        """Treat a submodule as a project of its own, for a call that sets one up."""
        self._is_own_project = True
        if self._is_in_submodule:
            self.checkout = self._read_checkout(self.checkout.folder)
            self._identify()

    def _has_used_memories(self, checkout: Checkout) -> bool:
        project = identify(checkout)
        has_store = project is not None and os.path.isdir(project_folder(self.home, project))
        return has_store or _NOTED_PROJECT in checkout.config

    def _identify(self) -> None:
        root = self.checkout.root or ""
        inside_store = project_of_folder(self.home, root) if root else None
        self.is_inside_store = bool(inside_store) or root == personal_folder(self.home)
        project = inside_store if self.is_inside_store else self._code_project()
        if project != self.project:
            self.project = project
            self.project_store = Store(self, project, self._watcher) if project else None

    def _code_project(self) -> Project | None:
        """Return the checkout's project. A second server on one host gets its port in the key."""
        project, url = identify(self.checkout), remote_url(self.checkout)
        self._port_to_note: dict[str, str] = {}
        if not (project and url and (address := port_of(url))) or project_override(self.checkout):
            return project
        protocol, port = address
        ports = LocalState(self.home, project.key).read(SERVER_PORTS, {})
        if protocol not in ports:
            remote = remote_of(Store(self, project))
            is_its_own = remote and project_of_url(remote.url) == project
            ports = (
                dict(
                    filter(None, [address, port_of(remote.url) if remote and is_its_own else None])
                )
                | ports
            )
            self._port_to_note = ports if ports[protocol] == port else {}
        return (
            project if ports[protocol] == port else project._replace(host=f"{project.host}:{port}")
        )

    @property
    def branch(self) -> str | None:
        if self.checkout.root is None:
            return environ().get("GITMEMO_BRANCH") or None
        return None if self.is_inside_store else self.checkout.branch

    @property
    def author(self) -> Author:
        return self.checkout.author

    @property
    def code_root(self) -> str | None:
        """The code root is the top of the checkout. It is None outside one, and inside a store."""
        return None if self.is_inside_store else self.checkout.root

    @property
    def code_commit(self) -> str | None:
        """The checkout's commit is shortened here, as a memory records it."""
        commit = None if self.is_inside_store else self.checkout.commit
        return commit[:12] if commit else None

    @property
    def state(self) -> LocalState:
        return LocalState(self.home, self.project.key if self.project else "")

    @property
    def notices(self) -> Notices:
        """The notices hold what the user is to be told later."""
        return Notices(self.state)

    @property
    def usage(self) -> Usage:
        return Usage(self.home, self.project.key if self.project else "")

    def warn(self, warning: str) -> None:
        """Warn the user who makes this call, when it returns."""
        if warning not in self._warnings:
            self._warnings.append(warning)

    def take_warnings(self) -> list[str]:
        warnings, self._warnings = self._warnings, []
        return warnings

    @property
    def team_settings(self) -> TeamSettings:
        return (self.project_store or self.personal_store).settings

    def has_memories(self, counting_global: bool = True) -> bool:
        """Return whether memory is in use here. A project's store counts even while it is empty."""
        namespaces = self.namespaces if counting_global else self.namespaces[:-1]
        stores = self.existing_stores
        return any(store.project or store.catalog.has_namespace(namespaces) for store in stores)

    @property
    def existing_stores(self) -> list[Store]:
        """These are the project's store and the personal one, if they exist, as last refreshed."""
        return [
            store for store in (self.project_store, self.personal_store) if store and store.exists
        ]

    def start_refresh(self) -> None:
        for store in self.existing_stores:
            store.start_refresh()

    def refresh(self) -> list[Store]:
        """Catch up with the checkout, with commits and with hand edits. Call it before reading."""
        if not self._is_holding_still:
            self.follow_checkout()
            for store in self.existing_stores:
                store.refresh()
        return self.existing_stores

    @contextmanager
    def holding_still(self) -> Iterator[None]:
        """Refresh once, for a run of reads that need not each look at the files again."""
        self.refresh()
        was_holding_still, self._is_holding_still = self._is_holding_still, True
        try:
            yield
        finally:
            self._is_holding_still = was_holding_still

    def repairing(self, action: Callable[[], _Result]) -> _Result:
        """Run `action`. If it meets a damaged catalog or repository, mend that and run it again.

        It also runs again if a background push has just withheld the memory that it found.
        """
        commits = self._commits_made
        try:
            return action()
        except GitError:
            repaired = [store.repair(thorough=True) for store in self.existing_stores]
            if not any(repaired) or self._commits_made != commits:
                raise
            return action()
        except VanishedError:
            return action()
        except sqlite3.DatabaseError as error:
            is_damaged = is_damage(error)
            if not is_damaged and not may_be_deleted(error):
                raise
        for store in (*self.existing_stores, *self._other_stores.values()):
            if is_damaged:
                store.rebuild_catalog()
            else:
                store.reopen_catalog()
        if self._commits_made != commits:  # Running it again could do the same thing twice.
            raise GitmemoError(
                "The catalog had to be rebuilt.", "`gitmemo log` shows what was done."
            )
        return action()

    @property
    def _commits_made(self) -> int:
        stores = (self.project_store, self.personal_store, *self._other_stores.values())
        return sum(store.commits_made for store in stores if store)

    @contextmanager
    def transaction(self, store: Store) -> Iterator[Transaction]:
        """Lock the store, making it if need be. What is put and not committed is dropped."""
        with self.transactions([store]) as opened:
            yield opened[store]

    @contextmanager
    def transactions(self, stores: Iterable[Store]) -> Iterator[dict[Store, Transaction]]:
        """Open a transaction on each store. Their commits count as one operation."""
        wanted = set(stores)
        if self.is_agents and any(store.project and remote_of(store) for store in wanted):
            wanted.add(self.personal_store)  # It has the inbox.
        ordered = sorted(wanted, key=lambda store: store.folder)  # One order cannot deadlock.
        with ExitStack() as held:
            for store in ordered:
                held.enter_context(store.writing())
            if ordered and self.earlier_project() is None:
                self.note_project()
            change = new_change(self.state) if ordered else ""
            opened: dict[Store, Transaction] = {}
            for store in ordered:  # The personal store comes first.
                opened[store] = Transaction(store, change, opened.get(self.personal_store))
            yield opened

    @contextmanager
    def with_users_consent(self) -> Iterator[None]:
        """Count what is done inside as the user's own doing, even in an agent's process."""
        was_agents, self.is_agents = self.is_agents, False
        try:
            yield
        finally:
            self.is_agents = was_agents

    def refresh_all_projects(self) -> list[Store]:
        """Refresh and return this project's stores, then every other project's on this machine."""
        stores = self.refresh()
        others = [self._other_store(p) for p in known_projects(self.home) if p != self.project]
        for store in others:
            store.refresh()
        return stores + others

    def follow_checkout(self) -> None:
        if self.checkout.has_moved_on():
            self.checkout = self._read_checkout(self.checkout.folder)
            self._identify()

    def store_for(self, scope: str) -> Store:
        if scope != "global" and self.project_store is None:
            raise GitmemoError(
                f"{self.checkout.folder} is not in a git repository, so it has no project.",
                "Run this in a code checkout, set GITMEMO_PROJECT, or use --scope global.",
            )
        is_team = store_kind(scope) == "project"
        return self.project_store if is_team and self.project_store else self.personal_store

    def is_stored(self, memory_id: str) -> bool:
        return any(store.catalog.get(memory_id) for store in self.existing_stores)

    def store_of(self, memory: Memory) -> Store:
        """Return a memory's store. One chosen with `all_projects` may be another project's."""
        if memory.scope in TEAM_SCOPES and memory.project:
            for project, store in self._other_stores.items():
                if project.key == memory.project and store.catalog.get(memory.id):
                    return store
        return self.store_for(memory.scope if memory.scope in TEAM_SCOPES else "global")

    def _other_store(self, project: Project) -> Store:
        return self._other_stores.setdefault(project, Store(self, project, self._watcher))

    @property
    def namespaces(self) -> list[str]:
        """These namespaces are recalled here, and the narrowest comes first."""
        key = self.project.key if self.project else None
        own = [namespace(scope, key, None, self.session) for scope in ("session", "personal")]
        return [
            *own,
            proposals_namespace(key),
            *branch_namespaces(self.branch, key),
            "project",
            "global",
        ]

    def selections(self, chosen: Filter) -> AbstractContextManager[list[Selection]]:
        stores = self.refresh_all_projects() if chosen.all_projects else self.refresh()
        for name in map(str.lower, chosen.types):
            # A hand edit or an import may have brought in a type that the team never declared.
            if name not in TYPES and not any(store.catalog.has_type(name) for store in stores):
                self.team_settings.check_type(name)
        return select(self._viewpoint, stores, chosen)

    def recalled_in(self, store: Store) -> Selection:
        """Return the store's memories that are recalled here, as last refreshed."""
        return recalled_in(self._viewpoint, store)

    @property
    def _viewpoint(self) -> Viewpoint:
        return Viewpoint(
            self.checkout, self.project, self.branch, self.namespaces, self._unnamed_on, self.usage
        )

    def _unnamed_on(self, branch: str) -> list[str]:
        store = self.project_store
        return list(store.state.read(WITHHELD_NAMES, {}).get(branch, [])) if store else []

    def disputes(self) -> list[Dispute]:
        """Return the disputes on any branch, as last refreshed."""
        found = (dispute for store in self.existing_stores for dispute in store.catalog.disputes())
        return [dispute for dispute in found if self.belongs_here(dispute.memories[0])]

    def belongs_here(self, memory: Memory) -> bool:
        """Return False for a memory that the personal store keeps for another project."""
        is_tied = memory.scope in ("personal", "session") and memory.project is not None
        return not is_tied or (self.project is not None and memory.project == self.project.key)

    def select(self, chosen: Filter, limit: int | None = None, skip: int = 0) -> list[Memory]:
        """Return the memories that the filter chooses, the newest first."""
        with self.selections(chosen) as selected:
            return newest_first(selected, limit, skip)

    def count(self, chosen: Filter) -> int:
        with self.selections(chosen) as selected:
            return sum(selection.size() for selection in selected)

    def for_the_team(self) -> list[Memory]:
        """Return the active proposals and withheld memories of any branch, as last refreshed."""
        if self.project is None or not self.personal_store.exists:
            return []
        return self.personal_store.catalog.for_the_team(self.project.key)

    def is_shadowed(self, memory: Memory) -> bool:
        """Return whether a narrower scope has a value for the key.

        No pin is ever shadowed, and no proposal shadows: the team's value holds meanwhile.
        What steers gives way only to the user's own word, or to a change that is announced.
        """
        if memory.key is None or memory.pinned:
            return False
        wider = SCOPES[SCOPES.index(memory.namespace.partition(":")[0]) :]
        narrower = [name for name in self.namespaces if name.partition(":")[0] not in wider]
        now = timestamps.now()
        return any(
            other.is_active
            and other.namespace in narrower
            and not (other.has_expired(now) or other.is_proposal)
            and (not memory.steers or other.steers or not (other.is_agents or other.is_for_team))
            for store in self.existing_stores
            for other in store.catalog.with_key(memory.key)
        )

    def find(self, reference: str) -> Memory:
        """Return the memory that an id, a unique prefix of one or a citation names."""
        prefix = id_in(reference)
        matches: dict[str, Memory] = {}
        for store in self._stores_to_search(prefix):
            for memory in store.catalog.with_prefix(prefix, limit=5):
                # A memory that moved is in both stores, and retired in the one that it left.
                if memory.id not in matches or _is_ahead(memory, matches[memory.id]):
                    matches[memory.id] = memory
        if prefix in matches or len(matches) == 1:
            return matches.get(prefix) or next(iter(matches.values()))
        if matches:
            raise GitmemoError(
                f"'{prefix}' starts several ids: {', '.join(matches)}", "Type more of it."
            )
        problems = [p for store in self.existing_stores for p in store.catalog.problems().values()]
        raise NotFoundError(
            next((problem for problem in problems if f"{prefix}.md:" in problem), None)
            or f"No memory has the id '{one_line(prefix, 40)}'.",
            "`gitmemo list --all` and `gitmemo search` show ids.",
        )

    def find_unless_word(self, text: str) -> Memory | None:
        """Return the memory that an ID|QUERY argument names, or None if it is a query.

        A word such as "db" counts as a query, even though it also starts an id.
        """
        prefix = id_in(text)
        stores = self._stores_to_search(prefix)
        if not any(store.catalog.with_prefix(prefix, limit=1) for store in stores):
            return None
        may_be_word = (
            len(prefix) < SHORTEST_SAFE_PREFIX and prefix.isalpha() and prefix == text.lower()
        )
        if may_be_word and any(store.catalog.has_word(prefix) for store in stores):
            return None
        return self.find(text)

    def _stores_to_search(self, prefix: str) -> list[Store]:
        return self.refresh() if prefix and prefix.isprintable() else []

    def earlier_project(self) -> Project | None:
        """Return the project that this checkout last used memories in, if that was another."""
        noted = self.checkout.config.get(_NOTED_PROJECT)
        if not noted or not self._notes_project or (self.project and noted == self.project.key):
            return None
        folder = self.checkout.config.get(_NOTED_FOLDER, "")
        is_copy = folder != self.checkout.main_root and os.path.exists(f"{folder}/.git")
        return None if folder and is_copy else Project.from_key(noted)

    def note_project(self) -> None:
        if self.project and self._notes_project:
            if self._port_to_note:
                self.state.write(SERVER_PORTS, self._port_to_note)
                self._port_to_note = {}
            self.checkout.note(_NOTED_PROJECT, self.project.key)
            self.checkout.note(_NOTED_FOLDER, self.checkout.main_root)

    @property
    def _notes_project(self) -> bool:
        is_overridden = bool(project_override(self.checkout))
        return self.checkout.root is not None and not self.is_inside_store and not is_overridden


class PublicPart:
    """Each public method of a subclass survives a damaged catalog, whoever calls it."""

    _workspace: Workspace

    def __init_subclass__(cls) -> None:
        for name, member in list(vars(cls).items()):
            if isinstance(member, FunctionType) and not name.startswith("_"):
                setattr(cls, name, _repairing(member))


def id_in(reference: str) -> str:
    return reference.strip().lower().strip("[]").removeprefix("memo:")


def _repairing(method: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(method)
    def call(part: PublicPart, /, *arguments: Any, **options: Any) -> Any:
        return part._workspace.repairing(lambda: method(part, *arguments, **options))  # noqa: SLF001

    return call


def _is_ahead(memory: Memory, namesake: Memory) -> bool:
    """Prefer the active version of a memory, and then the one that has not moved away."""
    if memory.is_active and not namesake.is_active:
        return True
    if namesake.is_active and not memory.is_active:
        return False
    return namesake.has_moved and not memory.has_moved
