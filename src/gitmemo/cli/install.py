"""These commands wire agents and git to memory, and take that out again."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from gitmemo import HOST_NAMES, SETTINGS, find_program, host_named
from gitmemo.cli.app import App, indented, style
from gitmemo.cli.options import command
from gitmemo.errors import InvalidError
from gitmemo.model.text import plural

if TYPE_CHECKING:
    from gitmemo import FileEdit, Host, Target

_PROVIDER = "llm.provider"
_HOST_OR_GIT = click.Choice([*HOST_NAMES, "git"], case_sensitive=False)
_dry_run = click.option("--dry-run", is_flag=True, help="Show the diff and change nothing.")


@command("install", asks=True)
@click.argument("name", type=_HOST_OR_GIT)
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
def install(app: App, name: str, for_project: bool, capture: bool | None, dry_run: bool) -> None:
    """Wire an agent to memory, or add the git hooks.

    An agent gets hooks, the MCP server and skills. Its other settings stay as they are.

    \b
    Examples:
      gitmemo install claude
      gitmemo install codex --project --dry-run
    """
    if name == "git":
        lines = app.memories.installer.install_git_hooks(dry_run)
        app.answer({"git": lines}, lines or "The git hooks need no change.")
        return
    installer = app.memories.installer
    host, target = host_named(name), installer.target(for_project)
    if capture and not host.has_one_shot:
        raise click.UsageError(f"Capture cannot call a model through {host.title}.")
    changes = installer.plan_install(host, target) if dry_run else installer.install(host, target)
    steps = _next_steps(host, target)
    result = {"host": host.name, "level": target.level, "changes": changes, "next_steps": steps}
    app.answer(result, _diff(changes) if dry_run else _installed(host, target, changes))
    if dry_run:
        return
    if capture is not None:
        _use_for_capture(app, host, capture)
    else:
        _offer_capture(app, host, may_ask=True)


@command("uninstall", asks=True)
@click.argument("name", type=_HOST_OR_GIT, required=False)
@click.option(
    "--project/--user",
    "for_project",
    default=None,
    help="Only this checkout's settings, or only your own. The default is both.",
)
@_dry_run
def uninstall(app: App, name: str | None, for_project: bool | None, dry_run: bool) -> None:
    """Take gitmemo out of one agent, or out of all and git.

    Your memories stay. It asks before it changes files that the checkout tracks.

    \b
    Examples:
      gitmemo uninstall codex
      gitmemo uninstall --dry-run
    """
    installer = app.memories.installer
    targets = installer.targets if for_project is None else [installer.target(for_project)]
    hosts = [host_named(each) for each in HOST_NAMES if name in (None, each)]
    pairs = [(host, target) for host in hosts for target in targets]
    covers_git = name in (None, "git")
    has_git = name == "git" or (covers_git and targets[-1].project is not None)
    others = installer.other_checkouts(hosts, covers_git) if for_project is None else []
    changes = installer.plan_uninstall(pairs)
    if not dry_run:
        if not _may_change_tracked(app, installer.tracked_files(changes, has_git)):
            pairs = installer.without_tracked(pairs)
            has_git = has_git and not installer.tracked_files([], with_git_hooks=True)
        changes = installer.uninstall(pairs)
    git = installer.uninstall_git_hooks(dry_run) if has_git else []
    if has_git and name is None and not dry_run:
        installer.clear_git_config()
    lines = _diff(changes) if dry_run and changes else list(_listing(changes))
    result = {"changes": changes, "git": git, "other_checkouts": others}
    app.answer(result, [*lines, *git] or "There is nothing to remove.")
    if others:
        again = " ".join(filter(None, ["gitmemo uninstall", name]))
        app.say(f"These checkouts still have hooks. Run `{again}` in each:")
        app.say(indented("\n".join(others), 2))
    if changes and not dry_run:
        for host in set(hosts) - {host for host, _ in installer.wired()}:
            _use_for_capture(app, host, False)


def offer_hosts(app: App) -> list[str]:
    """Offer to wire each host on this machine. Return the names of those that were wired."""
    installer = app.memories.installer
    target, wired = installer.target(for_project=False), {host for host, _ in installer.wired()}
    done = []
    for host in installer.found_hosts():
        if host in wired:
            continue
        if not app.offer(f"Wire {host.title} to memory, in your own settings?"):
            app.say(f"To wire {host.title}, run `gitmemo install {host.name}`.")
            continue
        try:
            app.say("\n".join(_installed(host, target, installer.install(host, target))))
            done.append(host)
        except InvalidError as error:
            app.warn(f"{error.message} Fix it, then run `gitmemo install {host.name}`.")
    if usable := [host for host in done if host.has_one_shot and find_program(host.name)]:
        # `init --yes` names no host, so it is no consent to a bill from one.
        _offer_capture(app, usable[0], may_ask=not app.says_yes)
    return [host.name for host in done]


def _may_change_tracked(app: App, files: Sequence[str]) -> bool:
    if not files or app.says_yes:
        return True
    places = dict.fromkeys(_shown(Path(file)).as_posix() for file in files)
    app.say(f"Your teammates share these, through git: {', '.join(places)}")
    app.say("Answer no to leave those, and remove only your own set-up.")
    return app.ask(f"Change {plural(len(files), 'tracked file')}?")


def _offer_capture(app: App, host: Host, may_ask: bool) -> None:
    settings = app.memories.settings()
    if settings[_PROVIDER] != SETTINGS[_PROVIDER].default or not host.has_one_shot:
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
    is_used = app.memories.settings()[_PROVIDER] == host.name
    if wanted and not is_used:
        app.memories.configure(_PROVIDER, host.name)
        app.say(f"Capture now spends {host.title}'s model calls.")
    elif is_used and not wanted:
        app.memories.configure(_PROVIDER, None)
        app.say(f"Capture no longer spends {host.title}'s model calls.")


def _next_steps(host: Host, target: Target) -> list[str]:
    steps = [f"Restart {host.title}.", *host.files(target).next_steps]
    if not find_program(target.program):
        steps.append("Put gitmemo on your PATH: the project's settings call it by name.")
    return steps


def _installed(host: Host, target: Target, changes: Sequence[FileEdit]) -> Iterator[str]:
    yield f"{host.title} is {'now' if changes else 'already'} wired for this {target.level}."
    yield from _listing(changes)
    if changes:
        yield from (f"{style('Next:', 'cyan')} {step}" for step in _next_steps(host, target))


def _listing(changes: Sequence[FileEdit]) -> Iterator[str]:
    """Yield a line for each file, but only one for a whole folder of skills or commands."""
    for (action, path), files in Counter((c.action, _shown(c.path)) for c in changes).items():
        what = f"{plural(files, 'file')} in {path}" if files > 1 else path
        yield f"  {action.capitalize()}d {what}"


def _shown(path: Path) -> Path:
    return next((up for up in path.parents[:2] if up.name in ("skills", "commands")), path)


def _diff(changes: Sequence[FileEdit]) -> list[str]:
    looks = {"+": "green", "-": "red"}
    lines = (line for change in changes for line in change.diff())
    return [style(line, looks.get(line[0], "dim")) for line in lines] or ["Nothing would change."]
