"""Making a memory fit to be stored: its defaults, its place, its type and no secret."""

from collections.abc import Mapping
from typing import Any

from gitmemo.errors import GitmemoError, InvalidError
from gitmemo.model import fields, memory_file, secrets, timestamps
from gitmemo.model.memory import Memory, new_id, union
from gitmemo.model.text import one_line
from gitmemo.model.types import type_of
from gitmemo.store.workspace import Workspace


def draft(workspace: Workspace, values: Mapping[str, Any]) -> Memory:
    """A checked new memory, placed in this project, branch and session. Nothing is stored."""
    now = timestamps.now()
    blank = Memory(
        new_id(), "", author=workspace.author.email, source=workspace.source, created=now
    )
    memory = fields.build({name: v for name, v in values.items() if v is not None}, blank)
    if not any(name.lower() == "scope" and value for name, value in values.items()):
        scope = type_of(memory.type).scope or workspace.settings["default_scope"]
        memory = memory._replace(scope=scope)
    return placed(workspace, memory._replace(updated=memory.updated or memory.created))


def placed(workspace: Workspace, memory: Memory) -> Memory:
    """With the project, branch or session that its scope ties it to."""
    workspace.store_for(memory.scope)
    is_tied = memory.scope in ("personal", "session") and workspace.project
    memory = memory._replace(
        project=workspace.project.key if is_tied and workspace.project else None,
        session=memory.session or (workspace.session if memory.scope == "session" else None),
    )
    if memory.scope == "branch" and not (memory.branch or workspace.branch):
        raise GitmemoError("HEAD is detached, so there is no branch scope.", "Switch to a branch.")
    if memory.scope == "session" and not memory.session:
        raise GitmemoError("There is no agent session here.", "Set GITMEMO_SESSION to name one.")
    if memory.scope == "branch" and not memory.branch:
        memory = memory._replace(branch=workspace.branch)
    fields.check_complete(memory)
    return memory


def screened(memory: Memory, allow_secret: bool) -> Memory:
    """Refuse a secret before a store is made for it, or mark it as a false alarm."""
    content = memory_file.render(memory).decode()
    if allow_secret:
        allowed = union(memory.allowed_secrets, secrets.fingerprints(content))
        return memory._replace(allowed_secrets=allowed)
    secrets.refuse(content, memory.allowed_secrets)
    return memory


def check_type(workspace: Workspace, memory: Memory) -> None:
    types = (workspace.project_store or workspace.personal_store).settings.all_types
    if memory.type not in types:
        raise InvalidError(
            f"There is no type '{one_line(memory.type)}'. The types are {', '.join(types)}.",
            "Add your own with `gitmemo config types`.",
        )
