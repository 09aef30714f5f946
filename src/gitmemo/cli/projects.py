"""projects."""

import click

from gitmemo.cli.app import App, command
from gitmemo.model.text import plural


@command("projects", asks=True)
@click.argument("action", type=click.Choice(["list", "move"]), default="list")
@click.argument("source", metavar="[FROM]", required=False)
def projects(app: App, action: str, source: str | None) -> None:
    """List the projects with memories here, or move one's into this project.

    After a repository is renamed, `move` brings over what was kept under its earlier id.

    \b
    Examples:
      gitmemo projects move
      gitmemo projects move github.com/acme/old-name
    """
    team = app.memories.team
    if action == "list":
        if source:
            raise click.UsageError("FROM goes with move.")
        known = team.projects()
        lines = (
            f"{'*' if p.current else ' '} {p.host}/{p.id}  {plural(p.memories)}"
            + (f", shared at {p.remote}" if p.remote else "")
            for p in known
        )
        return app.answer(known, lines if known else "No project has memories yet.")
    earlier = team.project_to_move(source)
    if app.memories.workspace.store_for("project") in team.shared_stores:
        app.confirm(f"Give this project's team the memories of {earlier.key}, and their history?")
    moved = team.move_project(source)
    app.show_notices(already_shown=True)
    app.answer({"moved": moved}, f"Moved {plural(moved)}.")
    for warning in team.warnings():
        app.warn(warning)
