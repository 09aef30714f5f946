"""share, sync, pull and push."""

import shlex

import click

from gitmemo.cli.app import App, command
from gitmemo.cli.display import summary
from gitmemo.cli.disputes import described
from gitmemo.model.text import count
from gitmemo.sync.remote import SyncResult


@command("share", asks=True)
@click.argument("url", required=False)
@click.option("--personal", is_flag=True, help="Share your personal store between your machines.")
def share(app: App, url: str | None, personal: bool) -> None:
    """Share memories on the branch `gitmemo` of the code's remote, or of URL.

    \b
    Examples:
      gitmemo share
      gitmemo share git@example.com:acme/memories.git
    """
    plan = app.memories.team.plan_share(url, personal)
    app.say(
        f"{count(plan.memories)} will go to the branch gitmemo of {plan.safe_url}\n"
        "Every reader, clone and fork of that repository gets them, and their history."
    )
    if plan.leftovers:
        app.say("That history also holds text that was forgotten or edited away:")
        app.say("\n".join(f"  {summary(memory)}" for memory in plan.leftovers))
    if plan.other_project:
        app.confirm(f"That branch holds the memories of {plan.other_project}. Join it anyway?")
    app.confirm("Share them?")
    report(app, [app.memories.team.share(plan)])
    if url and not personal:
        app.say(f"Teammates join with: gitmemo share {shlex.quote(plan.safe_url)}")


@command("sync")
@click.option("--background", is_flag=True, hidden=True)
def sync(app: App, background: bool) -> None:
    """Fetch, merge and push. It never stops at a conflict.

    \b
    Example:
      gitmemo sync
    """
    if background:
        return app.memories.team.serve_background()
    report(app, app.memories.team.sync())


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
    report(app, app.memories.team.sync())


def report(app: App, results: list[SyncResult]) -> None:
    disputes = app.memories.team.conflicts()
    lines = [
        f"{result.url}: received {count(len(result.received), 'change')}, "
        f"sent {count(result.sent, 'commit')}."
        for result in results
    ]
    app.answer({"stores": results, "conflicts": disputes}, [*lines, *map(described, disputes)])
