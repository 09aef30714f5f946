"""This module turns a Filter into SQL on each store's catalog, as it is or as it once was."""

import json
import os
import re
import sqlite3
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import Any, NamedTuple

from gitmemo.errors import InvalidError
from gitmemo.git import objects
from gitmemo.git.checkout import Checkout
from gitmemo.git.run import Git
from gitmemo.git.urls import Project
from gitmemo.model import paths, timestamps
from gitmemo.model.filters import FILTER_STATUSES, Filter, mentions, predicate
from gitmemo.model.memory import SESSION_NOTE_TYPES, TYPES, Memory, branch_namespaces
from gitmemo.model.text import encodable, one_line
from gitmemo.model.timestamps import moment_of
from gitmemo.state import PAST_CATALOG
from gitmemo.store.catalog import (
    ABOUT_CODE,
    AMONG,
    ANCHORS,
    CONDITIONAL,
    FOR_THE_TEAM,
    WEIGHT,
    WITH_COMMANDS,
    WITH_PATHS,
    Catalog,
)
from gitmemo.store.store import Store
from gitmemo.store.usage import Usage

SCOPE = "substr(namespace, 1, instr(namespace || ':', ':') - 1)"
_RULE_TYPES = tuple(name for name, kind in TYPES.items() if kind.standing)
AUTHOR = "lower(json_extract(fields, '$.author'))"

_Clause = tuple[str, list[Any]]


class Viewpoint(NamedTuple):
    """A Viewpoint is where a filter is asked from, which decides what it chooses."""

    checkout: Checkout
    project: Project | None
    branch: str | None
    namespaces: list[str]
    # It gives the ids of the memories made on a branch, which do not name it until it is pushed.
    unnamed_on: Callable[[str], list[str]]
    usage: Usage


class Selection(NamedTuple):
    """A Selection stands for the memories that a filter chooses in one store."""

    store: Store
    catalog: Catalog
    condition: str
    parameters: list[Any]
    label: str | None  # Each memory names this project, when several projects are looked at.

    def memories(self, narrower: str = "1", *parameters: Any, order: str = "") -> list[Memory]:
        condition = f"{narrower} AND {self.condition}"
        if order:
            condition += f" ORDER BY {order}"
        found = self.catalog.select(condition, [*parameters, *self.parameters])
        return [memory._replace(project=self.label) for memory in found] if self.label else found

    def counts(self, expression: str) -> dict[str, int]:
        """Count the memories by the value of an SQL expression, which holds no user's text."""
        query = f"SELECT {expression}, count(*) FROM memories WHERE {self.condition} GROUP BY 1"
        return dict(self.catalog.database.execute(query, self.parameters).fetchall())

    def tag_counts(self) -> dict[str, int]:
        """Count the memories by tag. One spelling stands for those that differ in letter case."""
        tagged = f"tags CROSS JOIN memories ON memory = id WHERE {self.condition}"
        query = f"SELECT max(tag), count(*) FROM {tagged} GROUP BY folded"
        return dict(self.catalog.database.execute(query, self.parameters).fetchall())

    def narrowed(self, condition: str, parameter: str) -> "Selection":
        return self._replace(
            condition=f"{self.condition} AND {condition}", parameters=[*self.parameters, parameter]
        )

    def with_ids(self, ids: list[str]) -> list[Memory]:
        return self.memories(f"id {AMONG}", json.dumps(ids))

    def with_prefix(self, prefix: str) -> list[Memory]:
        return self.memories("id >= ? AND id < ?", prefix, f"{prefix}~")

    def size(self) -> int:
        return self.catalog.count(self.condition, self.parameters)

    def size_recalled(self) -> int:
        """Return the size without reading each row, if all that is recalled here was chosen."""
        left_out = f"{CONDITIONAL} AND ({self.condition}) IS NOT TRUE"
        return self.catalog.count() - self.catalog.count(left_out, self.parameters)

    def standing(self) -> list[Memory]:
        return self.memories("standing")

    def standing_ids(self) -> list[str]:
        query = f"SELECT id FROM memories WHERE standing AND {self.condition}"
        return [memory_id for (memory_id,) in self.catalog.database.execute(query, self.parameters)]

    def about_code(self) -> list[Memory]:
        return self.memories(f"{ABOUT_CODE} AND status = 'active'")

    def anchored_in(self, file: str) -> list[Memory]:
        """Return the memories that may be anchored to something in this file."""
        anchored = f"SELECT row FROM memories INDEXED BY anchored WHERE {ANCHORS} IS NOT NULL"
        spelled = json.dumps(f" {file}#")[1:-1]
        return self.memories(f"row IN ({anchored} AND instr({ANCHORS}, ?))", spelled)

    def with_commands(self) -> list[Memory]:
        return self.memories(f"{WITH_COMMANDS} AND status = 'active'")

    def weightiest(self, limit: int, narrower: str = "1") -> list[Memory]:
        order = f"{WEIGHT} DESC, updated DESC, id DESC LIMIT {limit:d}"
        return self.memories(narrower, order=order)

    def weightiest_of_no_rule(self, limit: int) -> list[Memory]:
        return self.weightiest(limit, f"NOT standing AND type NOT IN {_RULE_TYPES}")

    def rules_for_some_files(self, limit: int) -> list[Memory]:
        # The plus keeps SQLite from walking every row by weight, when few are rules.
        narrower = f"NOT standing AND type != 'fact' AND type IN {_RULE_TYPES}"
        return self.memories(narrower, order=f"+updated DESC, +id DESC LIMIT {limit:d}")

    def foremost_of_project(self, limit: int) -> list[Memory]:
        """Return the project's pins, then its other standing memories, then the most important."""
        order = f"pinned DESC, standing DESC, importance DESC, updated DESC, id LIMIT {limit:d}"
        return self.memories("namespace = 'project'", order=order)

    def with_extra(self, name: str) -> list[Memory]:
        """Return those that have this extra field, the oldest first."""
        has_it = "json_extract(fields, '$.extra.' || ?) IS NOT NULL"
        return self.memories(has_it, name, order="created, row")

    def session_notes(self, branch: str | None, limit: int) -> list[Memory]:
        """Return the session notes of a branch, the latest first."""
        narrower = f"type != 'fact' AND type {AMONG} AND json_extract(fields, '$.branch') IS ?"
        order = f"updated DESC, row DESC LIMIT {limit:d}"
        return self.memories(narrower, json.dumps(SESSION_NOTE_TYPES), branch, order=order)

    def among(self, ids: Collection[str]) -> "Selection":
        return self.narrowed(f"id {AMONG}", json.dumps(list(ids)))

    def without(self, ids: Collection[str]) -> "Selection":
        return self.narrowed(f"id NOT {AMONG}", json.dumps(list(ids)))

    def without_session_notes(self) -> "Selection":
        return self.narrowed(f"(pinned OR type NOT {AMONG})", json.dumps(SESSION_NOTE_TYPES))


@contextmanager
def select(view: Viewpoint, stores: list[Store], chosen: Filter) -> Iterator[list[Selection]]:
    """Yield what the filter chooses in each store. The stores must have been refreshed."""
    if chosen.as_of is None:
        yield _select(view, {store: store.catalog for store in stores}, chosen, timestamps.now())
        return
    with _catalogs_as_of(view.checkout, stores, chosen.as_of) as (moment, catalogs):
        yield _select(view, catalogs, chosen, moment)


def recalled_in(view: Viewpoint, store: Store) -> Selection:
    """Return the store's active, unexpired memories of this branch and session."""
    return _select(view, {store: store.catalog}, Filter(), timestamps.now())[0]


def newest_first(selected: list[Selection], limit: int | None, skip: int) -> list[Memory]:
    """Return one page of memories, the newest first. No other memories are decoded."""
    order = "created DESC, row DESC"
    if limit is None and not skip:
        # The plus keeps SQLite from walking every row in order, where a filter has an index.
        found = [m for selection in selected for m in selection.memories(order="+row DESC")]
        return sorted(found, key=lambda memory: memory.created or "", reverse=True)
    end = None if limit is None else skip + limit
    keys = [
        (created or "", number, memory_id)
        for number, (_, catalog, condition, parameters, _) in enumerate(selected)
        for created, memory_id in catalog.database.execute(
            f"SELECT created, id FROM memories WHERE {condition} ORDER BY {order} LIMIT ?",
            (*parameters, -1 if end is None else end),
        )
    ]
    page = sorted(keys, key=lambda key: key[0], reverse=True)[skip:end]
    narrowed = [
        selection.among([id_ for _, n, id_ in page if n == number])
        for number, selection in enumerate(selected)
    ]
    return newest_first(narrowed, None, 0)


def _condition_of(view: Viewpoint, chosen: Filter, now: str) -> _Clause:
    """Return the SQL for a filter, except for the parts that `_sifted` tests."""
    clauses = [_status(chosen, now), _namespaces(view, chosen), *_fields(view, chosen)]
    condition = " AND ".join(f"({sql})" for sql, _ in clauses)
    return condition, [value for _, values in clauses for value in values]


def _select(
    view: Viewpoint, catalogs: dict[Store, Catalog], chosen: Filter, now: str
) -> list[Selection]:
    condition, parameters = _condition_of(view, chosen, now)
    found = []
    for store, catalog in catalogs.items():
        label = store.project.key if chosen.all_projects and store.project else None
        selection = Selection(store, catalog, condition, parameters, label)
        if not store.is_teams and not chosen.everything and chosen.ids is None:
            selection = _without_confirmations(selection)
        for tag in chosen.tags:
            selection = _tagged(selection, encodable(tag).casefold())
        found.append(_sifted(view, selection, chosen, now))
    return found


def _tagged(selection: Selection, folded: str) -> Selection:
    """A rare tag leads to its memories. A common one is quicker to test on each candidate."""
    tagged = "SELECT memory FROM tags WHERE folded = ?"
    if selection.catalog.is_common_tag(folded):
        return selection.narrowed(f"EXISTS ({tagged} AND memory = id)", folded)
    return selection.narrowed(f"id IN ({tagged})", folded)


def _without_confirmations(selection: Selection) -> Selection:
    """A confirmation that waits has only the text of the memory that it confirms."""
    changing = f"{FOR_THE_TEAM} AND status = 'active' AND instr(fields, 'proposed_changes')"
    ids = [m.id for m in selection.catalog.select(changing) if m.proposes_confirmation]
    return selection.without(ids) if ids else selection


def _status(chosen: Filter, now: str) -> _Clause:
    if unknown := set(chosen.statuses) - set(FILTER_STATUSES):
        raise InvalidError(f"{min(unknown)!r} is not one of {', '.join(FILTER_STATUSES)}.")
    is_open = chosen.everything or (chosen.where is not None and mentions(chosen.where, "status"))
    statuses = chosen.statuses or (FILTER_STATUSES if is_open else ("active",))
    status = "iif(status = 'active' AND expires <= ?, 'expired', status)"
    return f"{status} {AMONG}", [now, json.dumps(statuses)]


def _namespaces(view: Viewpoint, chosen: Filter) -> _Clause:
    here = view.project.key if view.project else None
    if chosen.everything and chosen.all_projects:
        return "1", []
    if chosen.everything:
        # The personal store also keeps memories for other projects.
        project = "json_extract(fields, '$.project')"
        of_teams_branch = "namespace GLOB 'branch:*' AND NOT namespace GLOB 'branch:*:*'"
        is_untied = f"namespace IN ('project', 'global') OR {of_teams_branch} OR {project} IS NULL"
        return f"{is_untied} OR {project} = ?", [here]
    names = [*view.namespaces, *branch_namespaces(chosen.branch or view.branch, here)]
    elsewhere = " OR namespace GLOB 'personal:*'" if chosen.all_projects else ""
    return f"namespace {AMONG}{elsewhere}", [json.dumps(names)]


def _fields(view: Viewpoint, chosen: Filter) -> Iterator[_Clause]:
    if chosen.ids is not None:
        yield f"id {AMONG}", [json.dumps(chosen.ids)]
    if chosen.types:
        names = [name.lower() for name in chosen.types]
        indexed = "" if "fact" in names else " AND type != 'fact'"  # Most memories are facts.
        yield f"type {AMONG}{indexed}", [json.dumps(names)]
    if chosen.scopes:
        yield f"{SCOPE} {AMONG}", [json.dumps(chosen.scopes)]
    if chosen.author is not None:
        yield f"instr({AUTHOR} || '@', lower(?) || '@') = 1", [encodable(chosen.author)]
    if chosen.branch is not None:
        unnamed = json.dumps(view.unnamed_on(chosen.branch))
        made_on = f"json_extract(fields, '$.branch') = ? OR id {AMONG}"
        yield made_on, [encodable(chosen.branch), unnamed]
    if chosen.pinned is not None:
        # A pin is standing, which has an index.
        yield "standing AND pinned" if chosen.pinned else "NOT pinned", []
    if chosen.unused:
        yield f"id NOT {AMONG}", [json.dumps(list(view.usage.of()))]
    if chosen.since is not None:
        yield "created >= ?", [moment_of(chosen.since)]
    if chosen.until is not None:
        yield "created <= ?", [moment_of(chosen.until, end_of_day=True)]


def _sifted(view: Viewpoint, selection: Selection, chosen: Filter, now: str) -> Selection:
    """Apply the tests that SQL cannot make, and choose by id what passes them."""
    if not chosen.paths and chosen.where is None:
        return selection
    holds = predicate({} if chosen.where is None else chosen.where)
    files = [view.checkout.relative(path) for path in chosen.paths]

    def passes(memory: Memory) -> bool:
        if selection.store.project:  # A team's memory does not name its project.
            memory = memory._replace(project=selection.store.project.key)
        is_expired = memory.is_active and memory.has_expired(now)
        return holds(memory._replace(status="expired") if is_expired else memory) and (
            not files or bool(paths.concerned(memory.paths, files))
        )

    ids = [
        memory.id for memory in selection.memories(WITH_PATHS if files else "1") if passes(memory)
    ]
    return selection._replace(condition=f"id {AMONG}", parameters=[json.dumps(ids)])


@contextmanager
def _catalogs_as_of(
    checkout: Checkout, stores: list[Store], when: str
) -> Iterator[tuple[str, dict[Store, Catalog]]]:
    """Yield the moment that `when` names, and a copy of each catalog as it was then.

    `when` is a date, a commit of a store, or a commit, tag or branch of the code.
    """
    import tempfile

    stores = [store for store in stores if store.head != objects.EMPTY_TREE]
    moment, exact = _resolve(checkout, stores, when)
    with ExitStack() as stack:
        catalogs = {}
        for store in stores:
            parent, prefix = os.path.split(store.state.path(PAST_CATALOG))
            folder = stack.enter_context(tempfile.TemporaryDirectory(prefix=prefix, dir=parent))
            catalogs[store] = _copy(store.catalog, os.path.join(folder, "index.db"))
            stack.callback(catalogs[store].database.close)
            _rewind(store, catalogs[store], exact.get(store) or _tips(store, moment))
        yield moment, catalogs


def _resolve(
    checkout: Checkout, stores: list[Store], when: str
) -> tuple[str, dict[Store, list[str]]]:
    if re.fullmatch("[0-9a-fA-F]{7,64}", when):
        for store in stores:
            if commit := objects.resolve(store.git, when):
                return _time_of(store.git, commit), {store: [commit]}
    try:
        return moment_of(when, end_of_day=True), {}
    except InvalidError:
        is_revision = when.isprintable() and not when.startswith("-")
        if is_revision and (commit := objects.resolve(checkout.git, when)):
            return _time_of(checkout.git, commit), {}
    raise InvalidError(
        f"'{one_line(when, 40)}' is neither a date nor a commit.",
        "Write a date as 2027-01-31. `gitmemo log` shows commits.",
    )


def _time_of(git: Git, commit: str) -> str:
    return timestamps.from_seconds(
        int(git.text("rev-list", "-1", "--timestamp", commit).split()[0])
    )


def _tips(store: Store, moment: str) -> list[str]:
    """Return the last commits by then. There are several if teammates had not yet merged."""
    limit = timestamps.to_seconds(moment)
    listing = store.git.text("rev-list", "--timestamp", "--parents", store.head)
    commits = [
        ids for seconds, *ids in map(str.split, listing.splitlines()) if int(seconds) <= limit
    ]
    parents = {parent for _, *of_commit in commits for parent in of_commit}
    return [commit for commit, *_ in commits if commit not in parents] or [objects.EMPTY_TREE]


def _copy(catalog: Catalog, path: str) -> Catalog:
    with closing(sqlite3.connect(path)) as target:
        catalog.database.backup(target)
    copy = Catalog(path)
    copy.set_meta("generation", os.urandom(8).hex())
    return copy


def _rewind(store: Store, catalog: Catalog, tips: list[str]) -> None:
    paths = set(store.scan.dirty if store.scan else ())
    paths.update(*(objects.changed_paths(store.git, tip, store.head) for tip in tips))
    versions = [memory for tip in tips for memory in store.served(tip, paths).memories.values()]
    latest: dict[str, Memory] = {m.id: m for m in sorted(versions, key=lambda m: m.updated or "")}
    with catalog.writing():
        catalog.replace(paths | catalog.files_of(latest), latest.values(), {})
