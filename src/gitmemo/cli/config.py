"""config and scope."""

from typing import Any

import click

from gitmemo.cli.app import App, command
from gitmemo.cli.options import SCOPE
from gitmemo.errors import InvalidError


@command("config")
@click.argument("name", required=False)
@click.argument("value", required=False)
@click.option("--unset", is_flag=True, help="Go back to the default.")
def config(app: App, name: str | None, value: str | None, unset: bool) -> None:
    """List, read or change settings.

    types, capture_guidance, ci and retention.TYPE are the team's, and a change is a commit. The
    others are yours.

    \b
    Examples:
      gitmemo config sync.auto false
      gitmemo config retention.event 180
    """
    if unset and (name is None or value is not None):
        raise click.UsageError("--unset takes a name and no value.")
    settings = app.memories.settings()
    if name is None:
        return app.answer(settings, (f"{key} = {_shown(v)}" for key, v in settings.items()))
    if name not in settings:
        from difflib import get_close_matches

        close = get_close_matches(name, settings, n=1)
        hint = f"Did you mean {close[0]}?" if close else "`gitmemo config` lists them."
        raise InvalidError(f"There is no setting {name!r}.", hint)
    if value is None and not unset:
        return app.answer({name: settings[name]}, _shown(settings[name]))
    app.memories.configure(name, value)
    changed = app.memories.settings()[name]
    app.answer({name: changed}, f"{name} = {_shown(changed)}")


@command("scope")
@click.argument("default", type=SCOPE, required=False)
def scope(app: App, default: str | None) -> None:
    """Show where new memories go, or choose their default scope.

    \b
    Example:
      gitmemo scope personal
    """
    if default:
        app.memories.configure("default_scope", default)
    workspace = app.memories.workspace
    facts = {
        "scope": workspace.settings["default_scope"],
        "project": workspace.project and workspace.project.id,
        "branch": workspace.branch,
        "session": workspace.session,
    }
    app.answer(facts, (f"{name + ':':9}{value or 'none'}" for name, value in facts.items()))


def _shown(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(value)
    return str(value).lower() if isinstance(value, bool) else str(value)
