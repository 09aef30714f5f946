"""These commands work with the team: share, sync, pull, push, conflicts and resolve."""

from __future__ import annotations

import shlex
from typing import TYPE_CHECKING

import click

from gitmemo.cli.app import App, acknowledgement, indented, style
from gitmemo.cli.options import command, count_given
from gitmemo.errors import GitmemoError
from gitmemo.model import secrets
from gitmemo.model.disputes import Dispute
from gitmemo.model.text import one_line, plural

if TYPE_CHECKING:
    from gitmemo import SharePlan, SyncResult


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
        app.answer({"shared": False}, "Stopped. The remote keeps what it was sent.")
        return
    plan = team.plan_share(url, personal)
    if plan.earlier and plan.earlier.url != plan.safe_url:
        app.confirm(f"They are shared through {plan.earlier.url}. Leave that remote?")
    if plan.other_project:
        app.confirm(f"That branch holds the memories of {plan.other_project}. Join it anyway?")
    if not pull_only:
        purge_leftovers = _agree_to_send(app, plan, purge_leftovers)
    _report(app, [team.share(plan, not pull_only, purge_leftovers)])
    if plan.loses_token:
        app.warn("The URL's token is not kept. Later syncs need it in a git credential helper.")
    if url and not personal:
        app.say(f"Teammates join with: gitmemo share {shlex.quote(plan.safe_url)}")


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
    team = app.memories.team
    if background:
        team.serve_background()
    elif restore or accept:
        _report(app, team.sync(recovery="restore" if restore else "accept"))
    else:
        _report(app, team.sync())


@command("pull")
def pull(app: App) -> None:
    """Fetch and merge, and send nothing.

    \b
    Example:
      gitmemo pull
    """
    _report(app, app.memories.team.sync(push=False))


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
    _report(app, app.memories.team.sync())


@command("conflicts")
def conflicts(app: App) -> None:
    """List the disputes, with every version and its author.

    \b
    Example:
      gitmemo conflicts
    """
    disputes = app.memories.team.conflicts()
    app.answer(disputes, map(_described, disputes) if disputes else "No disputes.", page=True)


@command("resolve")
@click.argument("reference", metavar="ID")
@click.option("--keep", type=click.IntRange(1), metavar="N", help="Keep version N.")
@click.option("--both", is_flag=True, help="Keep every version, each as its own memory.")
@click.option("--text", help="Replace them with this. With -, it is read from standard input.")
def resolve(app: App, reference: str, keep: int | None, both: bool, text: str | None) -> None:
    """Settle a dispute: keep one version, keep both, or give new text.

    \b
    Examples:
      gitmemo resolve k3f9 --keep 2
      gitmemo resolve k3f9 --text "Staging listens on 8080, production on 80"
    """
    choices = count_given(keep, both, text is not None)
    if choices == 0 and app.is_interactive:
        dispute = app.memories.team.dispute(reference)
        app.say(_described(dispute))
        numbers = [str(number) for number in range(1, len(dispute.versions) + 1)]
        answer = click.prompt("Keep", type=click.Choice([*numbers, "both", "new"]), err=True)
        keep = int(answer) if answer in numbers else None
        both = answer == "both"
        text = click.prompt("New text", err=True) if answer == "new" else None
    elif choices != 1:
        raise click.UsageError("Give one of --keep N, --both and --text.")
    if text:
        text = app.text_from(text)
    kept = app.memories.team.resolve(reference, keep, both, text)
    app.answer(kept, (acknowledgement("Kept", memory) for memory in kept))


def _agree_to_send(app: App, plan: SharePlan, purge_leftovers: bool) -> bool:
    """Return whether to purge the leftovers. A purge is for good, so --yes alone makes none."""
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


def _report(app: App, results: list[SyncResult]) -> None:
    disputes = app.memories.team.conflicts()
    lines = [
        f"{result.url}: received {plural(len(result.received), 'change')}, "
        f"sent {plural(result.sent, 'commit')}."
        for result in results
    ]
    # With no terminal, an agent or a script is reading, so the user has yet to be told.
    news = app.memories.take_news(keep=not app.is_interactive)
    app.answer(
        {"stores": results, "announcements": news, "conflicts": disputes},
        [*lines, *news, *map(_described, disputes)],
    )


def _described(dispute: Dispute) -> str:
    first = dispute.memories[0]
    subject = (
        f"text of {first.id}" if dispute.kind == "text" else f"key {one_line(first.key or '')}"
    )
    lines = [f"{style('Dispute', 'red')} over the {subject}:"]
    for number, version in enumerate(dispute.versions, 1):
        holder = f"{dispute.ids[number - 1]} " if dispute.kind == "key" else ""
        lines += [f"  {number}. {holder}by {one_line(version.author or 'unknown')}"]
        lines += [indented(version.text, 5)]
    lines.append(f"Settle it: gitmemo resolve {first.id} --keep N | --both | --text TEXT")
    return "\n".join(lines)
