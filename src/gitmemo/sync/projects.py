"""This module lists projects, and carries memories over when a checkout's project id changes."""

import os
from contextlib import suppress
from typing import NamedTuple

from gitmemo.disk import delete
from gitmemo.errors import GitmemoError
from gitmemo.git.checkout import remote_url
from gitmemo.git.objects import format_of, resolve
from gitmemo.git.transport import Transport
from gitmemo.git.urls import Project, project_of_url
from gitmemo.state import (
    LAST_CHECKOUT,
    MOVED_TO,
    WAS_ON_BRANCH,
    WAS_SHARED_AT,
    WITHHELD_NAMES,
    LocalState,
)
from gitmemo.store.edit import set_team_setting
from gitmemo.store.identity import NO_REMOTE_HOST
from gitmemo.store.object_format import convert
from gitmemo.store.remote import (
    KEPT_REF,
    note_left,
    remote_of,
    request_push,
    set_refs,
    synced_commit,
)
from gitmemo.store.repository import known_projects
from gitmemo.store.store import Store
from gitmemo.store.tombstones import Tombstones
from gitmemo.store.workspace import Workspace
from gitmemo.sync.destinations import given_url
from gitmemo.sync.preview import Preview, preview
from gitmemo.sync.share import SharePlan, share
from gitmemo.sync.syncer import syncing, usual_deadline

_MOVING_REF = "refs/gitmemo/moving"


class ProjectSummary(NamedTuple):
    id: str
    host: str
    memories: int
    remote: str | None
    path: str
    current: bool
    checkout: str | None  # It last synced from this folder.


def list_projects(workspace: Workspace) -> list[ProjectSummary]:
    summaries = []
    for project in known_projects(workspace.home):
        store = Store(workspace, project)
        is_current = project == workspace.project
        if is_current or not store.state.read(MOVED_TO):
            store.refresh()
            active = store.catalog.count_with_status("active")
            url = remote.url if (remote := remote_of(store)) else None
            summary = (project.id, project.host, active, url, store.folder, is_current)
            checkout = LocalState(workspace.home, project.key).read(LAST_CHECKOUT)
            summaries.append(ProjectSummary(*summary, checkout))
    return summaries


def follow_id_change(workspace: Workspace, earlier: Project) -> str | None:
    """Bring memories along where that is safe. Otherwise return a warning for the user."""
    if not _has_memories(workspace, earlier):
        workspace.note_project()
        return None
    remote = remote_of(workspace.store_for("project"))
    if earlier.host == NO_REMOTE_HOST and not (remote and remote.may_push):
        with suppress(GitmemoError, OSError):  # `projects move` meets it again, and reports it.
            move_project(workspace, earlier.key)
            return None
    return (
        f"This checkout's memories are under its earlier id, {earlier.key}. "
        "`gitmemo projects move` brings them here."
    )


def move_project(workspace: Workspace, source: str | None) -> int:
    """Merge another project's store and personal memories into this one. A retry is safe.

    The old store stays, since other checkouts or teammates may still use it.
    """
    target = workspace.store_for("project")
    noted, earlier = workspace.earlier_project(), project_to_move(workspace, source)
    assert target.project
    old = Store(workspace, earlier)
    moved = _merge_store(workspace, old, target) if old.exists else 0
    moved += _move_personal(workspace, earlier, target.project)
    if noted in (None, earlier):
        workspace.note_project()
    return moved


def preview_move(workspace: Workspace, source: str | None) -> Preview:
    """Return what this project's team would get of another project's memories."""
    old = Store(workspace, project_to_move(workspace, source))
    if not old.exists:
        return Preview([], [], [], [], [], set())
    found, purged = preview(workspace, old, None, []), Tombstones.of(*workspace.existing_stores)
    return found._replace(going=[memory for memory in found.going if memory.id not in purged.ids])


def project_to_move(workspace: Workspace, source: str | None, url: str | None = None) -> Project:
    """Return the project to move. If this machine lacks it, pull it from `url` or the code's."""
    earlier = _named(workspace, source) if source else workspace.earlier_project()
    if source and earlier and earlier != workspace.project:
        place = given_url(workspace.checkout, url) if url else remote_url(workspace.checkout)
        if place and not _has_memories(workspace, earlier):
            _pull(workspace, Store(workspace, earlier), place)
    if earlier is None or earlier == workspace.project or not _has_memories(workspace, earlier):
        raise GitmemoError(
            "There are no memories of another project to move.",
            "Name one of `gitmemo projects`: gitmemo projects move HOST/OWNER/REPO",
        )
    return earlier


def _named(workspace: Workspace, name: str) -> Project:
    known = [project for project in known_projects(workspace.home) if project != workspace.project]
    matches = [project for project in known if project.id == name.strip().strip("/").lower()]
    if len(matches) > 1:
        keys = ", ".join(project.key for project in matches)
        raise GitmemoError(f"Several projects have that id: {keys}", "Give the host too.")
    if matches:
        return matches[0]
    named = Project.from_key(name)
    has_host = "." in named.host or named.host.startswith(NO_REMOTE_HOST)
    return (
        named if has_host or not workspace.project else Project(workspace.project.host, named.key)
    )


def _pull(workspace: Workspace, store: Store, url: str) -> None:
    is_new = not os.path.exists(store.folder)
    try:
        plan = SharePlan(workspace, store, url, None, is_named=True)
        if plan.remote_commit:
            share(plan, may_push=False)
    finally:
        if is_new and not remote_of(store):  # A mistyped name leaves no store behind.
            store.close_catalog()
            delete(store.folder)


def _has_memories(workspace: Workspace, project: Project) -> bool:
    store, personal = Store(workspace, project), workspace.personal_store
    for candidate in (store, personal):
        if candidate.exists:
            candidate.refresh()
    if store.exists and (store.catalog.last_row > 0 or remote_of(store) is not None):
        return True
    return personal.exists and bool(personal.catalog.with_field("project", project.key))


def _merge_store(workspace: Workspace, old: Store, target: Store) -> int:
    from gitmemo.purge.rewrite import erase_revived, without_purged

    assert target.project
    for store in (old, target):
        with store.writing():
            pass
    deadline = usual_deadline(target)
    # A team's commit ids must stay as they are, so the store that has no team changes its format.
    changing, model = (old, target) if synced_commit(target) else (target, old)
    with syncing(workspace, changing, deadline):
        if format_of(changing.git) != format_of(model.git) and synced_commit(changing):
            raise GitmemoError(
                "One of these projects is shared in SHA-1, and the other in SHA-256.",
                "Run `gitmemo share --stop` first, and share again afterwards.",
            )
        convert(changing, format_of(model.git))
    with syncing(workspace, target, deadline), target.writing():
        project_id = target.settings.project
        Transport(target.git, old.folder, target.caller.checkout, deadline).fetch(_MOVING_REF)
        theirs = resolve(target.git, _MOVING_REF) or target.head
        if purged := Tombstones.of(target):
            theirs = without_purged(target, theirs, purged)
        # After an earlier move, a push may have replaced the commits that the two have in common.
        arrivals = target.merge(theirs, known=list(filter(None, [resolve(target.git, KEPT_REF)])))
        erase_revived(target)  # What was purged from the old store goes from this one too.
        _note_sharing(old, target)
        set_refs(target, {_MOVING_REF: None})
        with workspace.with_users_consent():
            set_team_setting(target, "project", project_id, operation="repair")
        names = old.state.read(WITHHELD_NAMES, {})
        for name, ids in target.state.read(WITHHELD_NAMES, {}).items():
            names[name] = [*names.get(name, []), *ids]
        target.state.write(WITHHELD_NAMES, names)
        if arrivals:
            request_push(target)
    old.state.write(MOVED_TO, target.project.key)
    target.state.delete(MOVED_TO)
    return sum(1 for arrival in arrivals if arrival.after.is_active)


def _note_sharing(old: Store, target: Store) -> None:
    """Note that `old` was shared. The new remote may have other readers, so the user decides."""
    remote, synced = remote_of(old), synced_commit(old)
    if remote and not remote_of(target):
        was_code_remote = project_of_url(remote.url) == old.project
        target.state.write(WAS_SHARED_AT, "" if was_code_remote else remote.url)
        target.state.write(WAS_ON_BRANCH, remote.branch)
        # The same team will follow, and its clones must find the history that they know.
        if synced and resolve(target.git, synced):
            note_left(target, remote.url, synced)


def _move_personal(workspace: Workspace, old: Project, new: Project) -> int:
    store = workspace.personal_store
    if not store.exists:
        return 0
    with workspace.with_users_consent(), workspace.transaction(store) as writing:
        memories = store.catalog.with_field("project", old.key)
        for memory in memories:
            writing.put_or_merge(writing.get(memory.id)._replace(project=new.key))
        writing.commit("repair", f"{old.key} is now {new.key}")
    return sum(1 for memory in memories if memory.is_active)
