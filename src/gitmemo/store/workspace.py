"""The two stores as they look from one checkout, branch and session."""

import os
from typing import Any

from gitmemo.errors import GitmemoError, NotFoundError
from gitmemo.git.checkout import Checkout, Project, identify, project_override
from gitmemo.model import timestamps
from gitmemo.model.filters import Filter
from gitmemo.model.memory import SCOPES, TEAM_SCOPES, Memory, namespace
from gitmemo.model.text import one_line
from gitmemo.store.caller import Caller
from gitmemo.store.home import known_projects, personal_folder, project_of_folder
from gitmemo.store.query import condition_of, newest_first, selections
from gitmemo.store.store import Store

MOVED = "moved to"
_SHORTEST_SAFE_PREFIX = 6
_NOTED_PROJECT = "gitmemo.project"
_NOTED_FOLDER = "gitmemo.folder"


class Workspace(Caller):
    def __init__(self, folder: str, source: str, session: str | None = None) -> None:
        super().__init__(Checkout(folder), source)
        self.session = session or os.environ.get("GITMEMO_SESSION") or None
        self.personal_store = Store(self, None)
        self.project_store: Store | None = None
        self._other_stores: dict[Project, Store] = {}
        self._identify()

    def _identify(self) -> None:
        root = self.checkout.root or ""
        inside_store = project_of_folder(self.home, root) if root else None
        self.is_inside_store = bool(inside_store) or root == personal_folder(self.home)
        project = inside_store if self.is_inside_store else identify(self.checkout)
        if project != self.project:
            self.project = project
            self.project_store = Store(self, project) if project else None

    @property
    def branch(self) -> str | None:
        if self.checkout.root is None:
            return os.environ.get("GITMEMO_BRANCH") or None
        return None if self.is_inside_store else self.checkout.branch

    @property
    def existing_stores(self) -> list[Store]:
        """The project's store and the personal one, where they exist, as last refreshed."""
        return [
            store for store in (self.project_store, self.personal_store) if store and store.exists
        ]

    def begin_refresh(self) -> None:
        for store in self.existing_stores:
            if self.known_scan(store) is None:
                store.worktree.begin_scan()

    def refresh(self) -> list[Store]:
        """Catch up with the checkout, with commits and with hand edits. Call it before reading."""
        self.follow_checkout()
        stores = self.existing_stores
        for store in stores:
            store.refresh()
        return stores

    def refresh_all_projects(self) -> list[Store]:
        """This project's stores, then every other project's on this machine."""
        stores = self.refresh()
        others = [self._other_store(p) for p in known_projects(self.home) if p != self.project]
        for store in others:
            store.refresh()
        return stores + others

    def follow_checkout(self) -> None:
        if self.checkout.has_moved_on():
            self.checkout = Checkout(self.checkout.folder)
            self._identify()

    def store_for(self, scope: str) -> Store:
        if scope != "global" and self.project_store is None:
            raise GitmemoError(
                f"{self.checkout.folder} is not in a git repository, so it has no project.",
                "Run this in a code checkout, set GITMEMO_PROJECT, or use --scope global.",
            )
        is_team = scope in TEAM_SCOPES
        return self.project_store if is_team and self.project_store else self.personal_store

    def store_of(self, memory: Memory) -> Store:
        """Its store, also if it was chosen with `all_projects`, which names its project."""
        if memory.scope in TEAM_SCOPES and memory.project:
            for project, store in self._other_stores.items():
                if project.key == memory.project and store.catalog.get(memory.id):
                    return store
        return self.store_for(memory.scope if memory.scope in TEAM_SCOPES else "global")

    def _other_store(self, project: Project) -> Store:
        return self._other_stores.setdefault(project, Store(self, project))

    @property
    def namespaces(self) -> list[str]:
        """Those that are recalled here, narrowest first."""
        key = self.project.key if self.project else None
        return [namespace(scope, key, self.branch, self.session) for scope in SCOPES]

    def recalled_condition(self) -> tuple[str, list[Any]]:
        """SQL on a catalog for the active, unexpired memories of this branch and session."""
        return condition_of(self, Filter(), timestamps.now())

    def belongs_here(self, memory: Memory) -> bool:
        """False for what the personal store keeps for other projects."""
        is_tied = memory.scope in ("personal", "session") and memory.project is not None
        return not is_tied or (self.project is not None and memory.project == self.project.key)

    def select(self, chosen: Filter, limit: int | None = None, skip: int = 0) -> list[Memory]:
        """Newest first."""
        with selections(self, chosen) as selected:
            return newest_first(selected, limit, skip)

    def count(self, chosen: Filter) -> int:
        with selections(self, chosen) as selected:
            return sum(s.catalog.count(s.condition, s.parameters) for s in selected)

    def is_shadowed(self, memory: Memory) -> bool:
        """Whether a narrower namespace has its own value for the key. No pin is ever shadowed."""
        if memory.key is None or memory.pinned:
            return False
        narrower, now = self.namespaces[: SCOPES.index(memory.scope)], timestamps.now()
        return any(
            other.is_active and other.namespace in narrower and not other.has_expired(now)
            for store in self.existing_stores
            for other in store.catalog.with_key(memory.key)
        )

    def find(self, reference: str) -> Memory:
        """The memory that an id, a unique prefix of one or a citation names."""
        prefix = id_in(reference)
        matches: dict[str, Memory] = {}
        for store in self.refresh() if prefix.isprintable() and prefix else ():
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
        """For ID|QUERY. None for a query, and for a word such as "db" that also starts an id."""
        prefix = id_in(text)
        stores = self.refresh() if prefix.isprintable() and prefix else []
        if not any(store.catalog.with_prefix(prefix, limit=1) for store in stores):
            return None
        if len(prefix) < _SHORTEST_SAFE_PREFIX and prefix.isalpha() and prefix == text.lower():
            as_word = "' ' || lower(text) || ' ' GLOB '*[^a-z0-9]' || ? || '[^a-z0-9]*'"
            if any(store.catalog.count(as_word, (prefix,)) for store in stores):
                return None
        return self.find(text)

    def earlier_project(self) -> Project | None:
        """The project that this checkout belonged to when it last used memories, if another."""
        noted = self.checkout.config.get(_NOTED_PROJECT)
        if not noted or not self._notes_project or (self.project and noted == self.project.key):
            return None
        folder = self.checkout.config.get(_NOTED_FOLDER, "")
        is_copy = folder != self.checkout.main_root and os.path.exists(f"{folder}/.git")
        return None if folder and is_copy else Project.from_key(noted)

    def note_project(self) -> None:
        if self.project and self._notes_project:
            self.checkout.note(_NOTED_PROJECT, self.project.key)
            self.checkout.note(_NOTED_FOLDER, self.checkout.main_root)

    @property
    def _notes_project(self) -> bool:
        is_overridden = bool(project_override(self.checkout))
        return self.checkout.root is not None and not self.is_inside_store and not is_overridden


def id_in(reference: str) -> str:
    return reference.strip().lower().strip("[]").removeprefix("memo:")


def _is_ahead(memory: Memory, namesake: Memory) -> bool:
    def rank(version: Memory) -> tuple[bool, bool]:
        return version.is_active, not (version.reason or "").startswith(MOVED)

    return rank(memory) > rank(namesake)
