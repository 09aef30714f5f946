"""These commands work with the team: share, sync, pull, push, withdraw and resolve."""

from __future__ import annotations

import shlex
from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from gitmemo.cli.app import App, acknowledgement, indented, style, summary, with_stale_mark
from gitmemo.cli.options import command, count_given
from gitmemo.errors import ChangedError, GitmemoError, LargePullError
from gitmemo.model import secrets
from gitmemo.model.disputes import Dispute
from gitmemo.model.memory import Memory
from gitmemo.model.text import one_line, plural
from gitmemo.model.wording import kind_of, origin_of, whole

if TYPE_CHECKING:
    from gitmemo import Preview, Recovery, SharePlan, SyncResult

_MAX_LISTED = 20
# A preview must not wait until a large store is compared with the code.
_MAX_CHECKED, _CHECK_SECONDS = 1000, 5


@command("share", asks=True)
@click.argument("url", required=False)
@click.option("--personal", is_flag=True, help="Share your personal store between your machines.")
@click.option("--org", is_flag=True, help="Share the store that your organisation's projects use.")
@click.option("--pull-only", is_flag=True, help="Receive the team's memories, and send none.")
@click.option("--purge-leftovers", is_flag=True, help="Erase taken-back text here too.")
@click.option("--stop", is_flag=True, help="Stop syncing. Nothing is deleted.")
def share(
    app: App,
    url: str | None,
    personal: bool,
    org: bool,
    pull_only: bool,
    purge_leftovers: bool,
    stop: bool,
) -> None:
    """Share memories on a branch of the code's remote, or of URL.

    The name of one of the checkout's remotes stands for its URL. Commit the .gitmemo/config.yaml
    that this writes, and your teammates' agents find the memories by themselves.

    \b
    Examples:
      gitmemo share
      gitmemo share git@example.com:acme/memories.git
      gitmemo share --org git@example.com:acme/memories.git
    """
    team = app.memories.team
    if stop:
        if url or pull_only or purge_leftovers:
            raise click.UsageError("--stop goes only with --personal or --org.")
        app.refuse_agents("Stop sharing?")
        team.stop_sharing(personal, org)
        app.answer({"shared": False}, "Stopped. The remote keeps what it was sent.")
        if org:
            app.say(
                "For every clone to stop, remove `org` from .gitmemo/config.yaml and commit it."
            )
        return
    plan = team.plan_share(url, personal, pull_only=pull_only, org=org)
    if plan.earlier and plan.changes_remote:
        app.confirm(f"They are shared through {plan.earlier.url}. Leave that remote?")
    if plan.other_org:
        app.confirm(f"Stop using the memories at {plan.other_org}? They are not copied.")
    if plan.moved_to and not pull_only:
        app.confirm(f"That branch says that it has moved to {plan.moved_to}. Use it all the same?")
    any_size = agree_to_size(app, plan)
    show_arriving(app, plan)
    if not pull_only:
        show_sending(app, plan, purge_leftovers)
        app.confirm_sending("Share them?")
    _report(app, [team.share(plan, not pull_only, purge_leftovers, any_size)], plan.arriving)
    if plan.earlier is None and not (personal or org):
        start_news(app)
    if plan.loses_token:
        app.warn("The URL's token is not kept. Later syncs need it in a git credential helper.")
    if not pull_only:
        point_to_file(app, plan)
    if url and not personal:
        command = shlex.join(["gitmemo", "share", *(["--org"] if org else []), plan.safe_url])
        app.say(f"Teammates who want to send changes too run: {command}")


@command("sync", asks=True)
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
        app.memories.team.serve_background()
    elif restore or accept:
        app.refuse_agents("Which history is the right one?")
        _sync(app, recovery="restore" if restore else "accept")
    else:
        _sync(app)


@command("pull", asks=True)
def pull(app: App) -> None:
    """Fetch and merge, and send nothing.

    \b
    Example:
      gitmemo pull
    """
    _sync(app, push=False)


@command("push", asks=True)
def push(app: App) -> None:
    """Send your commits, merging first if the remote has moved on.

    \b
    Example:
      gitmemo push
    """
    states = app.memories.team.states()
    if states and not any(state.may_push for state in states):
        raise GitmemoError("This clone only pulls.", "`gitmemo share` lets it push too.")
    _sync(app)


@command("withdraw", asks=True)
@click.argument("references", metavar="[ID]...", nargs=-1)
def withdraw(app: App, references: tuple[str, ...]) -> None:
    """Take back your changes that wait in a pull request, or those to some memories.

    If a request ended without some of its changes, it takes back those. A new memory is forgotten,
    and a changed one is again as the team has it. `undo` reverts that.

    \b
    Examples:
      gitmemo withdraw
      gitmemo withdraw k3f9
    """
    team = app.memories.team
    team.sync(push=False)  # The request may have been merged since.
    shown = team.in_review(*references)
    for change in shown:
        if change.after:
            app.say(f"  {'changed' if change.before else 'new    '}  {summary(change.after)}")
    app.confirm_sending("Withdraw these?")
    if team.in_review(*references) != shown:
        raise ChangedError("These changed meanwhile, so nothing was withdrawn.")
    withdrawn = [change.id for change in team.withdraw(*references)]
    team.sync()
    app.answer({"withdrawn": withdrawn}, f"Withdrew {plural(len(withdrawn), 'change')}.")


@command("conflicts")
def conflicts(app: App) -> None:
    """List the disputes, with every version and its author.

    \b
    Example:
      gitmemo conflicts
    """
    disputes = app.memories.team.conflicts()
    app.memories.team.note_shown(disputes)
    app.answer(disputes, map(_described, disputes) if disputes else "No disputes.", page=True)
    if disputes and app.is_interactive and app.memories.team.is_shared:
        app.say("If a teammate has settled one already, `gitmemo sync` clears it.")


@command("resolve", for_agents=True)
@click.argument("reference", metavar="ID")
@click.option("--keep", type=click.IntRange(1), metavar="N", help="Keep version N.")
@click.option("--both", is_flag=True, help="Keep every version, each as its own memory.")
@click.option(
    "--text", help="Replace them with this, or reword the one of --keep. - reads standard input."
)
def resolve(app: App, reference: str, keep: int | None, both: bool, text: str | None) -> None:
    """Settle a dispute: keep one version, keep both, or give new text.

    \b
    Examples:
      gitmemo resolve k3f9 --keep 2
      gitmemo resolve k3f9 --text "Staging listens on 8080, production on 80"
    """
    choices = count_given(keep or text is not None, both)
    if choices == 0 and app.is_interactive:
        dispute = app.memories.team.dispute(reference)
        app.say(_described(dispute))
        app.memories.team.note_shown([dispute])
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


def agree_to_size(app: App, plan: SharePlan) -> bool:
    """Return whether joining is a large pull, to which the user has then agreed."""
    try:
        plan.check_size()
    except LargePullError as error:
        app.confirm(f"{error.message} Take it?")
        return True
    return False


def show_arriving(app: App, plan: SharePlan) -> None:
    """Show what would steer agents. The standing ones come last, next to the question."""
    for is_standing, when in (
        (False, "with certain files or commands"),
        (True, "whatever their task"),
    ):
        if memories := [memory for memory in plan.arriving if memory.is_standing == is_standing]:
            app.say(f"Your agents would be told these, {when}:")
        for memory in memories:
            writer = one_line(memory.writer or "someone")
            app.say(f"  {kind_of(memory)} by {writer}{origin_of(memory)}: {whole(memory)}")


def show_going(app: App, preview: Preview, url: str, branch: str) -> None:
    """Show what would be sent. What agents wrote is whole, since no person may have read it."""
    by_agents = [memory for memory in preview.going if memory.id in preview.by_agents]
    others = [memory for memory in preview.going if memory.id not in preview.by_agents]
    app.say(f"{plural(len(preview.going))} will go to the branch {branch} of {url}")
    stale = app.memories.recall.stale_reasons(preview.going[:_MAX_CHECKED], _CHECK_SECONDS)
    others.sort(key=lambda memory: memory.id not in stale)
    lines = [with_stale_mark(f"  {summary(m)}", stale.get(m.id)) for m in others[:_MAX_LISTED]]
    if more := others[_MAX_LISTED:]:
        lines.append(f"  and {len(more):,} more, which `gitmemo list` shows")
    lines += (with_stale_mark(_in_full(m, preview), stale.get(m.id)) for m in by_agents)
    if preview.retiring:
        lines.append("These are retired for the team:")
        lines += (_in_full(memory, preview) for memory in preview.retiring)
    lines.append("Every reader, clone and fork of that repository gets them, and their history.")
    if preview.leftovers:
        lines.append("That history holds text that was taken back. --purge-leftovers erases it:")
        lines += [f"  {m.id}  {one_line(secrets.redact(m.text), 100)}" for m in preview.leftovers]
    if preview.taken_back:
        texts = plural(len(preview.taken_back), "text")
        lines.append(f"Staying here: {texts} forgotten, superseded or edited away.")
    if preview.on_unpushed_branches:
        waiting = plural(len(preview.on_unpushed_branches), "branch memory")
        lines.append(f"Going once their branch is pushed: {waiting}.")
        later = (m for m in preview.on_unpushed_branches if m.id in preview.by_agents)
        lines += (_in_full(memory, preview) for memory in later)
    app.say("\n".join(lines))


def _in_full(memory: Memory, preview: Preview) -> str:
    is_changed = memory.id in preview.by_agents and not memory.is_agents
    origin = " (changed by an agent)" if is_changed else origin_of(memory)
    return f"  {kind_of(memory)}{origin}: {whole(memory)}"


def take_news(app: App, shown: Sequence[Memory]) -> list[str]:
    """Return the news, without what only repeats the memories that were just `shown`."""
    # With no terminal, an agent or a script is reading, so the user has yet to be told.
    news = app.memories.take_news(keep=not app.is_interactive)
    endings = tuple(map(whole, shown))
    return [text for text in news if not text.endswith(endings)]


def start_news(app: App) -> None:
    """A person who has just joined has read the standing memories, and the rest is no news."""
    if app.is_interactive:
        app.memories.mark_read(app.memories.news())


def show_sending(app: App, plan: SharePlan, purge_leftovers: bool = False) -> None:
    sending = plan.sending
    erased = plan.leftovers if purge_leftovers else []
    going = sending._replace(leftovers=[], taken_back=[]) if erased else sending
    show_going(app, going, plan.safe_url, plan.branch)
    if erased:
        app.say(
            f"Erased for good: {plural(len(erased), 'text')} forgotten, superseded or edited away."
        )
    if plan.leaves:
        app.say(
            f"The branch at {plan.leaves} will name the new URL, and teammates stop pushing there."
        )
    if plan.remark:
        app.say(plan.remark)


def point_to_file(app: App, plan: SharePlan) -> None:
    if plan.to_check_in:
        app.say("Commit .gitmemo/config.yaml, and any clone finds these memories by itself.")


def _sync(app: App, push: bool = True, recovery: Recovery | None = None) -> None:
    team = app.memories.team
    try:
        results = team.sync(push, recovery=recovery)
    except LargePullError as error:
        if not app.offer(f"{error.message} Take it?", default=False):
            raise
        results = team.sync(push, recovery=recovery, any_size=True)
    _report(app, results)


def _report(app: App, results: list[SyncResult], shown: Sequence[Memory] = ()) -> None:
    disputes = app.memories.team.conflicts()
    app.memories.team.note_shown(disputes, is_read=app.is_interactive)
    lines = []
    for result in results:
        received, sent = plural(len(result.received), "change"), plural(result.sent, "commit")
        whose = " (organisation)" if result.store == "org" else ""
        lines.append(f"{result.url}{whose}: received {received}, sent {sent}.")
        if result.pull_request:
            lines.append(result.pull_request.description)
    news = take_news(app, () if app.wants_json else shown)
    app.answer(
        {"stores": results, "announcements": news, "conflicts": disputes},
        [*lines, *(text for text in news if text not in lines), *map(_described, disputes)],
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
