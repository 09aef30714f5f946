"""These commands set gitmemo up: init, status, config, scope and projects."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from gitmemo.cli.app import App, style
from gitmemo.cli.exchange import point_out_sources
from gitmemo.cli.install import offer_hosts
from gitmemo.cli.options import SCOPE, command
from gitmemo.cli.team import (
    agree_to_size,
    point_to_file,
    show_arriving,
    show_going,
    show_sending,
    start_news,
    take_news,
)
from gitmemo.cli.upkeep import announce_download, offer_model
from gitmemo.errors import GitmemoError, InvalidError
from gitmemo.model.text import did_you_mean, plural

if TYPE_CHECKING:
    from gitmemo import Check

_LOOK_FOR_TEAM_SECONDS = 10
_LOOKS = {"pass": "green", "warn": "yellow", "fail": "red"}


@command("init", asks=True)
@click.option("--hooks/--no-hooks", default=True, help="Install the git hooks.")
@click.option(
    "--share/--no-share", default=None, help="Share too. Asks by default; --yes does not agree."
)
def init(app: App, hooks: bool, share: bool | None) -> None:
    """Set up memory for this checkout, and pull the team's if there is any.

    It sends nothing unless you agree to share. Running it again is safe.

    \b
    Example:
      gitmemo init
    """
    _offer_upstream(app)
    memories = app.memories
    memories.create_store()
    assert memories.project
    app.say(f"Memories of {memories.project.id} are kept in {memories.store_folder()}")
    is_reached = memories.team.remote() or (memories.team.has_code_remote and _pull_from_team(app))
    _pull_from_org(app)
    if hooks:
        _install_hooks(app)
    agents = offer_hosts(app)
    offer_model(app)
    _fetch_model(app)
    point_out_sources(app)
    if share or (share is None and is_reached and app.is_interactive and not app.says_yes):
        _offer_share(app, is_wanted=bool(share))
    remote = memories.team.remote()
    steps = ["Next:", '  gitmemo remember "Something worth keeping"']
    if not (remote and remote.may_push):
        steps.append("  gitmemo share    sends your memories to the team")
    facts = {
        "project": memories.project.id,
        "path": memories.store_folder(),
        "shared": bool(remote),
    }
    app.answer(facts | {"agents": agents}, steps)


@command("status")
@click.option("--deep", is_flag=True, help="Also test the stores, index, hooks, remote and model.")
def status(app: App, deep: bool) -> int:
    """Show the project, its stores, and anything that needs attention.

    \b
    Example:
      gitmemo status --deep
    """
    # With no terminal an agent may be reading, so the news stays in the checks until it is told.
    is_read = app.is_interactive and app.terminal.output_is_tty and not app.wants_json
    news = app.memories.take_news() if is_read else []
    found = app.memories.status(deep)
    app.take_notices()  # The answer covers them.
    heading = f"Project {found.project} on {found.host}" if found.project else "No project here"
    heading += f", branch {found.branch}" if found.branch else ""
    app.answer(found, [heading, *map(_check_line, found.checks), *news])
    return 1 if deep and any(check.result == "fail" for check in found.checks) else 0


@command("config", for_agents=True)
@click.argument("name", required=False)
@click.argument("value", required=False)
@click.option("--unset", is_flag=True, help="Go back to the default.")
def config(app: App, name: str | None, value: str | None, unset: bool) -> None:
    """List, read or change settings.

    types, capture_guidance, agents_share, ci and retention.TYPE are the team's, and a change is a
    commit. The others are yours.

    \b
    Examples:
      gitmemo config sync.auto false
      gitmemo config retention.event 180
    """
    if unset and (name is None or value is not None):
        raise click.UsageError("--unset takes a name and no value.")
    settings = app.memories.settings()
    if name is None:
        app.answer(settings, (f"{key} = {_shown(v)}" for key, v in settings.items()))
        return
    if name not in settings:
        hint = did_you_mean(name, settings) or "`gitmemo config` lists them."
        raise InvalidError(f"There is no setting {name!r}.", hint)
    if value is None and not unset:
        app.answer({name: settings[name]}, _shown(settings[name]))
        return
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
    memories = app.memories
    facts = {
        "scope": memories.settings()["default_scope"],
        "project": memories.project.id if memories.project else None,
        "branch": memories.branch,
        "session": memories.session,
    }
    app.answer(facts, (f"{name + ':':9}{value or 'none'}" for name, value in facts.items()))


@command("projects", asks=True)
@click.argument("action", type=click.Choice(["list", "move"]), default="list")
@click.argument("source", metavar="[FROM]", required=False)
@click.option("--url", help="Where FROM's memories are, if not here or on the code's remote.")
def projects(app: App, action: str, source: str | None, url: str | None) -> None:
    """List the projects with memories here, or move one's into this project.

    After a repository is renamed, `move` brings over what was kept under its earlier id.

    \b
    Examples:
      gitmemo projects move
      gitmemo projects move github.com/acme/old-name
    """
    team = app.memories.team
    if action == "list":
        if source or url:
            raise click.UsageError("FROM and --url go with move.")
        known = team.projects()
        lines = (
            f"{'*' if p.current else ' '} {p.host}/{p.id}  {plural(p.memories)}"
            + (f", shared at {p.remote}" if p.remote else "")
            for p in known
        )
        app.answer(known, lines if known else "No project has memories yet.")
        return
    if source is None and team.has_kept_id:
        app.answer({"moved": 0}, "Nothing has to move: .gitmemo/config.yaml keeps the id.")
        return
    earlier = team.project_to_move(source, url)
    if remote := team.remote():
        show_going(app, team.preview_move(source), remote.url, remote.branch)
        app.confirm_sending(
            f"Give this project's team the memories of {earlier.key}, and their history?"
        )
    moved = team.move_project(source)
    app.take_notices()  # The answer covers them.
    app.answer({"moved": moved}, f"Moved {plural(moved)}.")
    for warning in team.warnings():
        app.warn(warning)


def _offer_upstream(app: App) -> None:
    """Offer a fork its upstream's memories, so that its own are not kept apart from them."""
    if not (url := app.memories.team.upstream()):
        return
    if app.offer(f"This looks like a fork. Use the memories of {url}?"):
        app.memories.team.use_upstream()
    else:
        app.say("To use upstream's memories, run `git config gitmemo.remote upstream`.")


def _pull_from_team(app: App) -> bool:
    """Return False if the remote cannot be used, or the user wants nothing of it."""
    team = app.memories.team
    try:
        plan = team.plan_share(timeout=_LOOK_FOR_TEAM_SECONDS, pull_only=True)
        if plan.remote_commit:
            any_size = agree_to_size(app, plan)
            show_arriving(app, plan)
            # With no terminal they are taken, and told again at the first session.
            if plan.arriving and app.is_interactive and not app.offer("Take the team's memories?"):
                team.decline()
                app.say("Nothing was taken. `gitmemo init` asks again.")
                return False
            pulled = team.share(plan, may_push=False, any_size=any_size)
            for line in take_news(app, plan.arriving) if app.is_interactive else ():
                app.say(line)
            start_news(app)
            active = sum(arrival.after.is_active for arrival in pulled.received)
            app.say(f"Pulled {plural(active)} from the team.")
    except GitmemoError as error:
        app.warn(f"The team's memories were not pulled. {error}")
        return False
    return True


def _pull_from_org(app: App) -> None:
    team = app.memories.team
    try:
        team.join(org=True, timeout=_LOOK_FOR_TEAM_SECONDS)
    except GitmemoError as error:
        app.warn(error.message)
    if remote := team.remote(org=True):
        app.say(f"The organisation's memories come from {remote.url}")
        for line in take_news(app, ()) if app.is_interactive else ():
            app.say(line)


def _offer_share(app: App, is_wanted: bool) -> None:
    team = app.memories.team
    if (remote := team.remote()) and remote.may_push:
        return
    try:
        plan = team.plan_share()
        show_sending(app, plan)
        question = "Share your memories with the team from now on?"
        app.refuse_agents(question)
        if is_wanted or app.offer(question, default=False):
            team.share(plan)
            app.say(f"Shared through {plan.safe_url}")
            point_to_file(app, plan)
    except GitmemoError as error:
        if is_wanted:
            raise
        app.warn(f"Your memories were not shared. {error}")


def _install_hooks(app: App) -> None:
    installer = app.memories.installer
    try:
        folder, is_shared = installer.git_hooks_folder()
    except GitmemoError as error:
        app.say(f"No git hooks were installed. {error.message}")
        return
    if is_shared:
        app.say(f"Others use the hooks in {folder} too. `gitmemo install git` adds ours there.")
    elif installer.install_git_hooks():
        app.say(f"Installed the git hooks {', '.join(installer.GIT_HOOKS)} in {folder}")


def _fetch_model(app: App) -> None:
    """Download the embedding model. Search works without it, so a failure is only a warning."""
    embeddings = app.memories.recall.embeddings
    try:
        if announce_download(app):
            embeddings.fetch()
    except GitmemoError as error:
        app.warn(str(error))


def _check_line(check: Check) -> str:
    line = f"{style(check.result, _LOOKS[check.result])}  {check.name + ':':16}{check.detail}"
    return f"{line} {check.fix}" if check.fix else line


def _shown(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(value)
    return str(value).lower() if isinstance(value, bool) else str(value)
