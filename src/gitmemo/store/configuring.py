"""Reading and changing settings by name, be they the user's or the team's."""

from typing import Any

from gitmemo.errors import InvalidError
from gitmemo.model import secrets
from gitmemo.store import team_settings
from gitmemo.store.message import Message
from gitmemo.store.settings import SETTINGS
from gitmemo.store.store import Store
from gitmemo.store.workspace import Workspace


def all_settings(workspace: Workspace) -> dict[str, Any]:
    workspace.refresh()
    team = (workspace.project_store or workspace.personal_store).settings
    return {
        **{name: workspace.settings[name] for name in SETTINGS},
        "types": list(team.types),
        "capture_guidance": team.capture_guidance,
        "ci": team.ci,
        **{f"retention.{name}": team.retention_days(name) or "never" for name in team.all_types},
    }


def configure(workspace: Workspace, name: str, value: Any) -> None:
    """None goes back to the default. A team setting is a commit."""
    if not team_settings.is_team_setting(name):
        workspace.settings.set(name, value)
    else:
        set_team_setting(workspace.store_for("project"), name, value)


def set_team_setting(store: Store, name: str, value: Any) -> None:
    secrets.refuse(str(value))
    with store.writing():
        entry = store.worktree.read(team_settings.FILE)
        if problem := store.catalog.problems().get(team_settings.FILE):
            raise InvalidError(problem, "Fix that file first.")
        old = entry.content if entry and entry.content else b""
        try:
            new = team_settings.with_setting(old, name, value)
        except InvalidError as error:
            raise InvalidError(f"Bad {name}: {error.message}", error.hint) from None
        if new != old:
            summary = f"{name} = {'default' if value is None else value}"
            store.commit({team_settings.FILE: new}, Message("config", summary))
            store.announce_commit()
