"""install, uninstall, and what init offers."""

import shutil
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import click

from gitmemo.agents import git_hooks
from gitmemo.agents.install_hosts import HOSTS, Host
from gitmemo.agents.installer import FileEdit, Installer
from gitmemo.cli.app import App, command, style
from gitmemo.errors import InvalidError
from gitmemo.hosts.config.files import Target
from gitmemo.model.text import plural
from gitmemo.settings import SETTINGS

_PROVIDER = "llm.provider"
_TARGETS = click.Choice([*HOSTS, "git"], case_sensitive=False)
_dry_run = click.option("--dry-run", is_flag=True, help="Show the diff and change nothing.")


@command("install", asks=True)
@click.argument("target", type=_TARGETS)
@click.option(
    "--project/--user",
    "for_project",
    help="Write this checkout's settings, to commit, or your own (the default).",
)
@click.option(
    "--capture/--no-capture",
    default=None,
    help="Whether to spend this agent's model calls on capture. Asks by default.",
)
@_dry_run
def install(app: App, target: str, for_project: bool, capture: bool | None, dry_run: bool) -> None:
    """Wire an agent to memory, or add the git hooks.

    An agent gets hooks, the MCP server and skills. Its other settings stay as they are.

    \b
    Examples:
      gitmemo install claude
      gitmemo install codex --project --dry-run
    """
    if target == "git":
        lines = git_hooks.install(app.memories.workspace, dry_run)
        app.answer({"git": lines}, lines or "The git hooks need no change.")
        return
    installer = Installer(app.memories.workspace)
    host, place = HOSTS[target], installer.place(for_project)
    if capture and not _has_model(host):
        raise click.UsageError(f"Capture cannot call a model through {host.title}.")
    changes = (installer.plan_install if dry_run else installer.install)(host, place)
    steps = _next_steps(host, place)
    result = {"host": host.name, "level": place.level, "changes": changes, "next_steps": steps}
    app.answer(result, _diff(changes) if dry_run else _installed(host, place, changes))
    if dry_run:
        return
    if capture is not None:
        _use_for_capture(app, host, capture)
    else:
        _offer_capture(app, host, may_ask=True)


@command("uninstall", asks=True)
@click.argument("target", type=_TARGETS, required=False)
@click.option(
    "--project/--user",
    "for_project",
    default=None,
    help="Only this checkout's settings, or only your own. The default is both.",
)
@_dry_run
def uninstall(app: App, target: str | None, for_project: bool | None, dry_run: bool) -> None:
    """Take gitmemo out of one agent, or out of all and git.

    Your memories stay.

    \b
    Examples:
      gitmemo uninstall codex
      gitmemo uninstall --dry-run
    """
    workspace = app.memories.workspace
    installer = Installer(workspace)
    places = installer.places if for_project is None else [installer.place(for_project)]
    hosts = [host for host in HOSTS.values() if target in (None, host.name)]
    targets = [(host, place) for host in hosts for place in places]
    changes = (installer.plan_uninstall if dry_run else installer.uninstall)(targets)
    has_git = target == "git" or (target is None and places[-1].project)
    git = git_hooks.uninstall(workspace, dry_run) if has_git else []
    lines = [*((_diff if dry_run else _listing)(changes) if changes else ()), *git]
    app.answer({"changes": changes, "git": git}, lines or "There is nothing to remove.")
    if changes and not dry_run:
        for host in set(hosts) - {host for host, _ in installer.wired()}:
            _use_for_capture(app, host, False)


def offer_agents(app: App) -> list[str]:
    """Offer to wire each agent on this machine. Returns the names of those that it wired."""
    installer = Installer(app.memories.workspace)
    place, wired = Target(), {host for host, _ in installer.wired()}
    done = []
    for host in HOSTS.values():
        if host in wired or not host.is_on_this_machine():
            continue
        if not app.offer(f"Wire {host.title} to memory, in your own settings?"):
            app.say(f"To wire {host.title}, run `gitmemo install {host.name}`.")
            continue
        try:
            app.say("\n".join(_installed(host, place, installer.install(host, place))))
            done.append(host)
        except InvalidError as error:
            app.warn(f"{error.message} Fix it, then run `gitmemo install {host.name}`.")
    if usable := [host for host in done if _has_model(host) and shutil.which(host.name)]:
        # `init --yes` names no agent, so it is no consent to a bill from one.
        _offer_capture(app, usable[0], may_ask=not app.says_yes)
    return [host.name for host in done]


def _has_model(host: Host) -> bool:
    return host.name in SETTINGS[_PROVIDER].choices


def _offer_capture(app: App, host: Host, may_ask: bool) -> None:
    settings = app.memories.workspace.settings
    if settings[_PROVIDER] != SETTINGS[_PROVIDER].default or not _has_model(host):
        return
    app.say(
        f"When a session goes idle, gitmemo can ask {host.title} what is worth remembering. "
        f"That spends your model calls, at most one in {settings['capture.minutes']} minutes."
    )
    if may_ask and app.offer("Turn that on?", default=False):
        _use_for_capture(app, host, True)
    else:
        app.say(f"It is off. To turn it on, run `gitmemo config {_PROVIDER} {host.name}`.")


def _use_for_capture(app: App, host: Host, wanted: bool) -> None:
    settings = app.memories.workspace.settings
    if wanted != (settings[_PROVIDER] == host.name):
        settings.set(_PROVIDER, host.name if wanted else None)
        app.say(f"Capture {'now' if wanted else 'no longer'} spends {host.title}'s model calls.")


def _next_steps(host: Host, place: Target) -> list[str]:
    steps = [f"Restart {host.title}.", *host.wiring(place).next_steps]
    if not shutil.which(place.program):
        steps.append("Put gitmemo on your PATH: the project's settings call it by name.")
    return steps


def _installed(host: Host, place: Target, changes: Sequence[FileEdit]) -> Iterator[str]:
    yield f"{host.title} is {'now' if changes else 'already'} wired for this {place.level}."
    yield from _listing(changes)
    if changes:
        yield from (f"{style('Next:', 'cyan')} {step}" for step in _next_steps(host, place))


def _listing(changes: Sequence[FileEdit]) -> Iterator[str]:
    """One line for each file, but one for a whole folder of skills or commands."""

    def shown(path: Path) -> Path:
        return next((up for up in path.parents[:2] if up.name in ("skills", "commands")), path)

    for (action, path), files in Counter((c.action, shown(c.path)) for c in changes).items():
        what = f"{plural(files, 'file')} in {path}" if files > 1 else path
        yield f"  {action.capitalize()}d {what}"


def _diff(changes: Sequence[FileEdit]) -> list[str]:
    looks = {"+": "green", "-": "red"}
    lines = (line for change in changes for line in change.diff())
    return [style(line, looks.get(line[0], "dim")) for line in lines] or ["Nothing would change."]
