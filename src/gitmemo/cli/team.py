"""share, sync, pull and push."""

import shlex

import click

from gitmemo.cli.app import App, command
from gitmemo.cli.disputes import described
from gitmemo.errors import GitmemoError
from gitmemo.model import secrets
from gitmemo.model.text import one_line, plural
from gitmemo.sync.share import SharePlan
from gitmemo.sync.syncer import SyncResult


@command("share", asks=True)
@click.argument("url", required=False)
@click.option("--personal", is_flag=True, help="Share your personal store between your machines.")
@click.option("--pull-only", is_flag=True, help="Receive the team's memories, and send none.")
@click.option("--purge-leftovers", is_flag=True, help="First erase forgotten and edited-away text.")
@click.option("--stop", is_flag=True, help="Stop syncing. Nothing is deleted.")
def share(
    app: App, url: str | None, personal: bool, pull_only: bool, purge_leftovers: bool, stop: bool
) -> None:
    """Share memories on the branch `gitmemo` of the code's remote, or of URL.

    The name of one of the checkout's remotes stands for its URL.

    \b
    Examples:
      gitmemo share
      gitmemo share git@example.com:acme/memories.git
    """
    team = app.memories.team
    if stop:
        if url or pull_only or purge_leftovers:
            raise click.UsageError("--stop goes only with --personal.")
        team.stop_sharing(personal)
        return app.answer({"shared": False}, "Stopped. The remote keeps what it was sent.")
    plan = team.plan_share(url, personal)
    if plan.earlier and plan.earlier.url != plan.safe_url:
        app.confirm(f"They are shared through {plan.earlier.url}. Leave that remote?")
    if plan.other_project:
        app.confirm(f"That branch holds the memories of {plan.other_project}. Join it anyway?")
    if not pull_only:
        purge_leftovers = _agree_to_send(app, plan, purge_leftovers)
    report(app, [team.share(plan, not pull_only, purge_leftovers)])
    if plan.loses_token:
        app.warn("The URL's token is not kept. Later syncs need it in a git credential helper.")
    if url and not personal:
        app.say(f"Teammates join with: gitmemo share {shlex.quote(plan.safe_url)}")


def _agree_to_send(app: App, plan: SharePlan, purge_leftovers: bool) -> bool:
    """Returns whether to purge the leftovers. That is for good, so --yes alone does not."""
    app.say(
        f"{plural(plan.memories)} will go to the branch gitmemo of {plan.safe_url}\n"
        "Every reader, clone and fork of that repository gets them, and their history."
    )
    if plan.leftovers:
        app.say("That history also holds text that was forgotten or edited away:")
        for memory in plan.leftovers:
            app.say(f"  {memory.id}  {one_line(secrets.redact(memory.text), 100)}")
        if not purge_leftovers and app.is_interactive and not app.says_yes:
            purge_leftovers = app.offer("Purge that text first? It cannot be restored then.")
        elif not purge_leftovers:
            app.say("To purge that text first, add --purge-leftovers.")
    app.confirm("Share them?")
    return purge_leftovers


@command("sync")
@click.option(
    "--restore", is_flag=True, help="If the remote was rewritten: push back what it lost."
)
@click.option("--accept", is_flag=True, help="If the remote was rewritten: take its history.")
@click.option("--background", is_flag=True, hidden=True)
def sync(app: App, restore: bool, accept: bool, background: bool) -> None:
    """Fetch, merge and push. It never stops at a conflict.

    \b
    Example:
      gitmemo sync
    """
    if restore and accept:
        raise click.UsageError("Give one of --restore and --accept.")
    if background:
        return app.memories.team.serve_background()
    report(
        app, app.memories.team.sync(recovery="restore" if restore else "accept" if accept else None)
    )


@command("pull")
def pull(app: App) -> None:
    """Fetch and merge, and send nothing.

    \b
    Example:
      gitmemo pull
    """
    report(app, app.memories.team.sync(push=False))


@command("push")
def push(app: App) -> None:
    """Send your commits, merging first if the remote has moved on.

    \b
    Example:
      gitmemo push
    """
    states = app.memories.team.states()
    if states and not any(state.may_push for state in states):
        raise GitmemoError("This clone only pulls.", "`gitmemo share` lets it push too.")
    report(app, app.memories.team.sync())


def report(app: App, results: list[SyncResult]) -> None:
    disputes = app.memories.team.conflicts()
    lines = [
        f"{result.url}: received {plural(len(result.received), 'change')}, "
        f"sent {plural(result.sent, 'commit')}."
        for result in results
    ]
    # With no terminal, an agent or a script is reading, so the user has yet to be told.
    news = app.memories.team.announcements(keep=not app.is_interactive)
    app.answer(
        {"stores": results, "announcements": news, "conflicts": disputes},
        [*lines, *news, *map(described, disputes)],
    )
