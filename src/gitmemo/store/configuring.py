"""Reading and changing settings by name, be they the user's or the team's."""

import os
from typing import Any

from gitmemo.errors import InvalidError
from gitmemo.model import secrets
from gitmemo.settings import SETTINGS, variable_of
from gitmemo.store import team_settings
from gitmemo.store.message import Message
from gitmemo.store.store import Store
from gitmemo.store.workspace import Workspace


def all_settings(workspace: Workspace) -> dict[str, Any]:
    workspace.refresh()
    team = (workspace.project_store or workspace.personal_store).settings
    return {name: workspace.settings[name] for name in SETTINGS} | team.by_name()


def configure(workspace: Workspace, name: str, value: Any) -> None:
    """None goes back to the default. A team setting is a commit."""
    if not team_settings.is_team_setting(name):
        workspace.settings.set(name, value)
        if os.environ.get(variable_of(name)):
            workspace.notify(f"Saved, but {variable_of(name)} overrides it while that is set.")
    else:
        set_team_setting(workspace.store_for("project"), name, value)


def set_team_setting(store: Store, name: str, value: Any, operation: str = "config") -> None:
    secrets.refuse(str(value))
    with store.writing():
        old = settings_file(store)
        try:
            new = team_settings.with_setting(old, name, value)
        except InvalidError as error:
            raise InvalidError(f"Bad {name}: {error.message}", error.hint) from None
        if new != old:
            summary = f"{name} = {'default' if value is None else value}"
            store.commit({team_settings.FILE: new}, Message(operation, summary))
            store.announce_commit()


def settings_file(store: Store) -> bytes:
    """As it may be rewritten, while `writing` the store."""
    if problem := store.catalog.problems().get(team_settings.FILE):
        raise InvalidError(problem, "Fix that file first.")
    entry = store.worktree.read(team_settings.FILE)
    return entry.content if entry and entry.content else b""
