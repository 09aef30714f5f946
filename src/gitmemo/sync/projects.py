"""Carrying memories over when a checkout's project id changes."""

from typing import NamedTuple

from gitmemo.errors import GitmemoError
from gitmemo.git.commits import BRANCH_REF
from gitmemo.git.identity import NO_REMOTE_HOST, Project
from gitmemo.git.trees import resolve
from gitmemo.store import rules
from gitmemo.store.binding import binding_of
from gitmemo.store.configuring import set_team_setting
from gitmemo.store.home import known_projects
from gitmemo.store.store import Store
from gitmemo.store.transaction import transaction
from gitmemo.store.workspace import Workspace
from gitmemo.sync.merging import merge_commit

_MOVING_REF = "refs/gitmemo/moving"
_OF_PROJECT = "json_extract(fields, '$.project') = ?"


class ProjectSummary(NamedTuple):
    id: str
    host: str
    memories: int
    remote: str | None
    path: str
    current: bool


def list_projects(workspace: Workspace) -> list[ProjectSummary]:
    summaries = []
    for project in known_projects(workspace.home):
        store = Store(workspace, project)
        is_current = project == workspace.project
        if is_current or not store.state.read("moved-to"):
            store.refresh()
            active = store.catalog.count("status = 'active'")
            url = binding.url if (binding := binding_of(store)) else None
            summary = (project.id, project.host, active, url, store.folder, is_current)
            summaries.append(ProjectSummary(*summary))
    return summaries


def follow_id_change(workspace: Workspace, earlier: Project) -> str | None:
    """Bring memories along where that is safe. Otherwise returns what to tell the user."""
    if not _has_memories(workspace, earlier):
        workspace.note_project()
        return None
    binding = binding_of(workspace.store_for("project"))
    would_publish = binding and binding.may_push
    if earlier.host == NO_REMOTE_HOST and not would_publish:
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
    earlier = _named(workspace, source) if source else workspace.earlier_project()
    if earlier is None or earlier == workspace.project or not _has_memories(workspace, earlier):
        raise GitmemoError(
            "There are no memories of another project to move.",
            "Name one of `gitmemo projects`: gitmemo projects move HOST/OWNER/REPO",
        )
    assert target.project
    old = Store(workspace, earlier)
    moved = _merge_store(old, target) if old.exists else 0
    moved += _move_personal(workspace.personal_store, earlier, target.project)
    workspace.note_project()
    return moved


def _named(workspace: Workspace, name: str) -> Project:
    known = [project for project in known_projects(workspace.home) if project != workspace.project]
    matches = [project for project in known if project.id == name.lower()]
    return matches[0] if len(matches) == 1 else Project.from_key(name)


def _has_memories(workspace: Workspace, project: Project) -> bool:
    store, personal = Store(workspace, project), workspace.personal_store
    for existing in filter(lambda candidate: candidate.exists, (store, personal)):
        existing.refresh()
    return (store.exists and store.catalog.last_row > 0) or (
        personal.exists and personal.catalog.count(_OF_PROJECT, (project.key,)) > 0
    )


def _merge_store(old: Store, target: Store) -> int:
    assert target.project
    with old.writing():
        pass
    with target.writing():
        project_id = target.settings.project
        target.git.run("fetch", "--quiet", "--no-tags", old.folder, f"+{BRANCH_REF}:{_MOVING_REF}")
        arrivals = merge_commit(target, resolve(target.git, _MOVING_REF) or target.head)
        target.git.run("update-ref", "-d", _MOVING_REF)
        set_team_setting(target, "project", project_id)
    old.state.write("moved-to", target.project.key)
    target.state.delete("moved-to")
    return sum(arrival.after.is_active for arrival in arrivals)


def _move_personal(store: Store, old: Project, new: Project) -> int:
    if not store.exists:
        return 0
    with transaction(store) as writing:
        memories = store.catalog.select(_OF_PROJECT, (old.key,))
        for memory in memories:
            moved = writing.put(memory._replace(project=new.key))
            twin = rules.active_twin(writing, moved)
            if twin and moved.is_active and not moved.pinned:
                writing.put(twin.absorbing(moved))
                writing.put(moved.superseded(twin.id, "same text"))
        writing.commit("repair", f"{old.key} is now {new.key}")
    return sum(memory.is_active for memory in memories)
