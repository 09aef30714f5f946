"""A Workspace shows the stores as they look from one checkout, branch and session."""

import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import wraps
from types import FunctionType
from typing import Any, TypeVar

from gitmemo.environment import environ, home_folder
from gitmemo.errors import (
    GitError,
    GitmemoError,
    InvalidError,
    NoProjectError,
    Note,
    NotFoundError,
    VanishedError,
)
from gitmemo.git.checkout import Author, Checkout, remote_url
from gitmemo.git.urls import Project, is_same_id, project_of_url
from gitmemo.model import timestamps
from gitmemo.model.disputes import Dispute
from gitmemo.model.filters import Filter
from gitmemo.model.memory import (
    AGENT_CALLERS,
    PROJECT_SCOPES,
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
from gitmemo.state import ORGANISATION, SET_UP, WITHHELD_NAMES, LocalState
from gitmemo.store import checked_in
from gitmemo.store.catalog import is_damage, may_be_deleted
from gitmemo.store.checked_in import CheckedIn
from gitmemo.store.identity import Identity
from gitmemo.store.message import new_change
from gitmemo.store.query import Selection, Viewpoint, newest_first, recalled_in, select
from gitmemo.store.remote import has_team, remote_of
from gitmemo.store.repository import (
    ORGS,
    known_projects,
    personal_folder,
    project_of_folder,
)
from gitmemo.store.store import Store
from gitmemo.store.team_settings import TeamSettings
from gitmemo.store.transaction import Transaction
from gitmemo.store.usage import Usage
from gitmemo.store.watcher import Watcher

_Result = TypeVar("_Result")

SHORTEST_SAFE_PREFIX = 6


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
        self.is_unattended = source == "hook"  # No one reads what this call returns.
        self.session = session or environ().get("GITMEMO_SESSION") or None
        self.home = home_folder()
        self.checkout = self._read_checkout(folder)
        self.settings = Settings(self.home)
        self.project: Project | None = None
        self.project_store: Store | None = None
        self.org_store: Store | None = None
        self.is_org_unasked = False  # The checked-in file chose it, and no person.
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
        has_memories = self._has_used_memories(outer) or checked_in.is_present(outer)
        return outer.seen_from(checkout.folder) if has_memories else checkout

    def leave_superproject(self) -> None:
        """Treat a submodule as a project of its own, for a call that sets one up."""
        self._is_own_project = True
        if self._is_in_submodule:
            self.checkout = self._read_checkout(self.checkout.folder)
            self._identify()

    def _has_used_memories(self, checkout: Checkout) -> bool:
        return Identity(self, checkout).uses_memories

    def _identify(self) -> None:
        root = self.checkout.root or ""
        inside_project = project_of_folder(self.home, root)
        self._inside_org = project_of_folder(self.home, root, ORGS)
        is_inside_personal = root == personal_folder(self.home)
        self.is_inside_store = bool(inside_project or self._inside_org or is_inside_personal)
        self._identity = None if self.is_inside_store else Identity(self, self.checkout)
        project = self._identity.project if self._identity else inside_project
        if project != self.project:
            self.project = project
            self.project_store = Store(self, project, self._watcher) if project else None
        self._find_org()

    def _find_org(self) -> None:
        chosen = self.state.read(ORGANISATION) if self.project else None
        key, self.is_org_unasked = chosen or (None, False)
        org = Project.from_key(key) if key else self._inside_org
        if org != (self.org_store.org if self.org_store else None):
            self.org_store = Store(self, None, self._watcher, org) if org else None

    def use_org(self, store: Store | None, is_unasked: bool = False) -> None:
        """Make this the project's organisation store on this machine."""
        key = store.org.key if store and store.org else None
        self.state.write(ORGANISATION, (key, is_unasked))
        self.org_store, self.is_org_unasked = store, is_unasked

    @property
    def checked_in(self) -> CheckedIn | None:
        """This is what the code's .gitmemo/config.yaml says, if there is one."""
        return checked_in.read(self.checkout, self.home) if self.code_root else None

    @property
    def teams_file(self) -> CheckedIn | None:
        """This is that file as the default branch has it, since anyone can write one elsewhere."""
        reviewed = (
            checked_in.on_default_branch(self.checkout, self.home) if self.code_root else None
        )
        return reviewed or self.checked_in

    @property
    def has_kept_id(self) -> bool:
        """The remote has another name, and the checked-in file gives the project its id."""
        url, file = remote_url(self.checkout), self.checked_in
        if not (self.project and url and file and file.is_for(self.project)):
            return False
        return not is_same_id(self.project.id, project_of_url(url).id)

    @property
    def is_visiting(self) -> bool:
        """The team uses gitmemo, but nobody has set it up here. So this home may not last."""
        store = self.project_store
        if store is None or self.code_root is None or not checked_in.is_present(self.checkout):
            return False
        remote = remote_of(store)
        return not self.state.read(SET_UP) and (remote is None or remote.is_unasked)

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

    def inform(self, text: str) -> None:
        """Tell that user of something that went well."""
        self.warn(Note(text))

    def retract(self, warning: str) -> None:
        self._warnings = [other for other in self._warnings if other != warning]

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
        return any(store.is_teams or store.catalog.has_namespace(namespaces) for store in stores)

    @property
    def existing_stores(self) -> list[Store]:
        """These are the project's, the organisation's and the personal store, as last refreshed."""
        return [store for store in self._own_stores if store.exists]

    @property
    def _own_stores(self) -> list[Store]:
        return list(filter(None, (self.project_store, self.org_store, self.personal_store)))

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
    def holding_still(self, is_fresh: bool = False) -> Iterator[None]:
        """Refresh once, for a run of reads that need not each look at the files again.

        Set `is_fresh` if a write has only just brought the catalog up to date.
        """
        if not is_fresh:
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
        stores = (*self._own_stores, *self._other_stores.values())
        return sum(store.commits_made for store in stores)

    @contextmanager
    def transaction(self, store: Store) -> Iterator[Transaction]:
        """Lock the store, making it if need be. What is put and not committed is dropped."""
        with self.transactions([store]) as opened:
            yield opened[store]

    @contextmanager
    def transactions(self, stores: Iterable[Store]) -> Iterator[dict[Store, Transaction]]:
        """Open a transaction on each store. Their commits count as one operation."""
        wanted = set(stores)
        if self.is_agents and any(map(has_team, wanted)):
            wanted.add(self.personal_store)  # It has the inbox.
        # One order cannot deadlock.
        ordered = sorted(wanted, key=lambda store: (store.is_teams, store.folder))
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
        else:
            self._find_org()  # A pull in the background may have brought one.

    def store_for(self, scope: str) -> Store:
        if scope == "org":
            if self.org_store is None:
                is_named = (file := self.checked_in) and file.org
                hint = "See `gitmemo status`." if is_named else "Run `gitmemo share --org URL`."
                raise GitmemoError("There is no organisation store here.", hint)
            return self.org_store
        if scope != "global" and self.project_store is None:
            raise NoProjectError(
                f"{self.checkout.folder} is not in a git repository, so it has no project.",
                "Run this in a code checkout, set GITMEMO_PROJECT, or use --scope global.",
            )
        is_team = store_kind(scope) == "project"
        return self.project_store if is_team and self.project_store else self.personal_store

    def chosen_store(self, personal: bool, org: bool) -> Store:
        """Return the store that the options --personal and --org stand for."""
        if personal and org:
            raise InvalidError("Choose the personal store or the organisation's, not both.")
        return self.personal_store if personal else self.store_for("org" if org else "project")

    def held_by_org(self, memory: Memory) -> list[Memory]:
        """Return the organisation's active memories with the key or the text of this one."""
        if self.org_store is None or not self.org_store.exists:
            return []
        catalog = self.org_store.catalog
        found = catalog.with_text(memory.text) + (
            catalog.with_key(memory.key) if memory.key else []
        )
        return [other for other in found if other.is_active]

    def is_stored(self, memory_id: str) -> bool:
        return any(store.catalog.get(memory_id) for store in self.existing_stores)

    def store_of(self, memory: Memory) -> Store:
        """Return a memory's store. One chosen with `all_projects` may be another project's."""
        if memory.scope in PROJECT_SCOPES and memory.project:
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
            proposals_namespace(key, "project"),
            proposals_namespace(key, "org"),
            *branch_namespaces(self.branch, key),
            "project",
            "org",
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
        size = Selection.size_recalled if chosen == Filter() else Selection.size
        with self.selections(chosen) as selected:
            return sum(map(size, selected))

    def for_the_team(self) -> list[Memory]:
        """Return the active proposals and withheld memories of any branch, as last refreshed."""
        if self.project is None or not self.personal_store.exists:
            return []
        return self.personal_store.catalog.for_the_team(self.project.key)

    def is_shadowed(self, memory: Memory) -> bool:
        """Return whether a narrower scope has a value for the key.

        No pin is ever shadowed, and no proposal shadows: the team's value holds meanwhile.
        What steers gives way only to the user's own word, or to a change that is announced.
        But a project may always make an exception to what its organisation says.
        """
        if memory.key is None or memory.pinned:
            return False
        wider = SCOPES[SCOPES.index(memory.namespace.partition(":")[0]) :]
        narrower = [name for name in self.namespaces if name.partition(":")[0] not in wider]
        now = timestamps.now()

        def may_hide(other: Memory) -> bool:
            is_projects_own = memory.scope == "org" and other.scope in PROJECT_SCOPES
            is_users_own = not (other.is_agents or other.is_for_team)
            return not memory.steers or other.steers or is_users_own or is_projects_own

        return any(
            other.is_active
            and other.namespace in narrower
            and not (other.has_expired(now) or other.is_proposal)
            and may_hide(other)
            for store in self.existing_stores
            for other in store.catalog.with_key(memory.key)
        )

    def find(self, reference: str) -> Memory:
        """Return the memory that an id, a unique prefix of one or a citation names."""
        prefix = id_in(reference)
        matches: dict[str, Memory] = {}
        for store in self._stores_to_search(prefix):
            for memory in store.catalog.with_prefix(prefix, limit=5):
                # A memory that moved is in two stores, and retired in the one that it left.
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
        return self._identity.earlier() if self._identity else None

    def note_project(self) -> None:
        if self._identity:
            self._identity.note()

    def drop_project_note(self) -> None:
        if self._identity:
            self._identity.drop_note()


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
