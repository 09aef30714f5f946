"""status."""

import click

from gitmemo.agents import git_hooks, health
from gitmemo.agents import install_health as wiring
from gitmemo.checks import Check
from gitmemo.cli.app import App, command, style

_LOOKS = {"pass": "green", "warn": "yellow", "fail": "red"}


@command("status")
@click.option("--deep", is_flag=True, help="Also test the stores, index, hooks, remote and model.")
def status(app: App, deep: bool) -> int:
    """Show the project, its stores, and anything that needs attention.

    \b
    Example:
      gitmemo status --deep
    """
    workspace = app.memories.workspace
    checks = app.memories.checks(deep) + git_hooks.checks(workspace)
    checks += wiring.checks(app.memories, deep) + health.checks(app.memories, deep)
    app.show_notices(already_shown=True)
    project = workspace.project
    recalled, parameters = workspace.recalled_condition()
    catalogs = [store.catalog for store in workspace.existing_stores]
    facts = {
        "project": project and project.id,
        "host": project and project.host,
        "branch": workspace.branch,
        "memories": sum(catalog.count(recalled, parameters) for catalog in catalogs),
        "pinned": sum(catalog.count(f"pinned AND {recalled}", parameters) for catalog in catalogs),
    }
    heading = f"Project {project.id} on {project.host}" if project else "No project here"
    heading += f", branch {workspace.branch}" if workspace.branch else ""
    app.answer(facts | {"checks": checks}, [heading, *map(_line, checks)])
    return int(deep and any(check.result == "fail" for check in checks))


def _line(check: Check) -> str:
    line = f"{style(check.result, _LOOKS[check.result])}  {check.name + ':':16}{check.detail}"
    return f"{line} {check.fix}" if check.fix else line
