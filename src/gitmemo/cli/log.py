"""This is the command that shows the history, or what is new and what needs the user."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

import click

from gitmemo.cli.app import App, field_value, indented, style, summary
from gitmemo.cli.options import command, period_options
from gitmemo.model.filters import LogFilter
from gitmemo.model.text import one_line, plural

if TYPE_CHECKING:
    from gitmemo import LogEntry, MemoryChange, Proposal, Stale, SyncState, Unmerged
    from gitmemo.model.disputes import Dispute

_SHOWN = 5
_CHANGES_SHOWN = 3

_Item = TypeVar("_Item")


@command("log")
@click.argument("reference", metavar="[ID]", required=False)
@click.option("-n", "--limit", type=click.IntRange(1), default=50, help="How many commits at most.")
@click.option("--new", is_flag=True, help="Fetch, and show what is new and what needs you.")
@click.option("--author", help="Only by this address, or its part before the @.")
@click.option(
    "--agents/--people",
    "by_agent",
    default=None,
    help="Only what came from agents, or from people.",
)
@click.option("--operation", help="Only this one, such as remember, edit, pin or forget.")
@period_options("Made")
def log(app: App, reference: str | None, limit: int, **filters: Any) -> None:
    """Show who changed what and when, field by field.

    With --new, what a person has read at a terminal is not new the next time.

    \b
    Examples:
      gitmemo log k3f9
      gitmemo log --new
      gitmemo log --agents --since 7d
    """
    chosen = LogFilter(**filters)
    if not chosen.new:
        entries = app.memories.log(reference, limit, filter=chosen)
        app.answer(entries, (line for entry in entries for line in _logged(entry)), page=True)
    elif reference or chosen != LogFilter(new=True):
        raise click.UsageError("--new goes with no ID and no other filter.")
    else:
        _catch_up(app, limit)


def _catch_up(app: App, limit: int) -> None:
    from gitmemo import review_lines

    memories = app.memories
    memories.team.catch_up()
    news, states = memories.news(), memories.team.states()
    entries = news.changes(limit)
    disputes, proposals = memories.team.conflicts(), memories.inbox.proposals()
    contradictions = memories.dreams.contradictions()
    stale, unmerged = memories.recall.stale(), memories.team.unmerged()
    lines = [
        *_section("Changes to standing memories", news.standing, _whole, len(news.standing)),
        *_section("Disputes, for `gitmemo conflicts`", disputes, _dispute),
        *_section("Agents want to share, in `gitmemo review`", proposals, _proposal),
        *_section("Contradictions, for `gitmemo dream`", contradictions, review_lines),
        *_section("To check against the code, with `gitmemo verify`", stale, _stale),
        *_section("Your changes that the team lacks", unmerged, _unmerged),
        *_section("Notices", [each.text for each in news.notices], _whole, len(news.notices)),
        *_section(f"Changes since {news.since[:10]}", entries, _in_brief, limit, len(news.commits)),
    ]
    needs = {"disputes": [each.ids for each in disputes], "proposals": proposals, "stale": stale}
    needs |= {"contradictions": contradictions, "unmerged": unmerged}
    answer = news.to_json() | needs | {"changes": entries, "total_changes": len(news.commits)}
    is_current = not any(state.error or state.behind for state in states)
    if_empty = (
        "Nothing is new, and nothing needs you." if is_current else "Nothing new is here yet."
    )
    app.answer(answer, lines[1:] or if_empty, page=True)
    for state in states:
        _warn_if_behind(app, state)
    # An agent or a script may be reading, and then the user has yet to see it.
    if app.is_interactive and app.terminal.output_is_tty and not (app.is_agents or app.wants_json):
        memories.mark_read(news)


def _warn_if_behind(app: App, state: SyncState) -> None:
    if state.error:
        app.warn(f"The last sync of the {state.store} memories failed. {state.error} {state.fix}")
    elif state.behind:
        app.warn(f"`gitmemo sync` brings in {plural(state.behind, 'more commit')}.")


def _section(
    heading: str,
    items: Sequence[_Item],
    lines_of: Callable[[_Item], Iterable[str]],
    most: int = _SHOWN,
    total: int = 0,
) -> Iterator[str]:
    if not items:
        return
    total = max(total, len(items))
    yield ""
    yield style(f"{heading} ({total:,})", "bold")
    yield from (indented(line, 2) for item in items[:most] for line in lines_of(item))
    if total > most:
        yield f"  and {total - most:,} more"


def _whole(item: object) -> list[str]:
    return [str(item)]


def _dispute(dispute: Dispute) -> Iterator[str]:
    yield style(" ".join(dispute.ids), "yellow")
    for version in dispute.versions:
        yield f"  {one_line(version.author or 'someone')}: {one_line(version.text, 100)}"


def _proposal(proposal: Proposal) -> list[str]:
    return [f"{style(proposal.memory.id, 'yellow')}  {proposal.headline}"]


def _stale(stale: Stale) -> list[str]:
    return [summary(stale.memory), f"  {stale.reason}"]


def _unmerged(unmerged: Unmerged) -> list[str]:
    state = "was not merged" if unmerged.is_turned_down else "waits in a pull request"
    return [f"{summary(unmerged.memory)}  {state}"]


def _in_brief(entry: LogEntry) -> Iterator[str]:
    """An import must not bury the other changes."""
    shown, others = entry.revisions[:_CHANGES_SHOWN], entry.revisions[_CHANGES_SHOWN:]
    return _logged(entry._replace(revisions=shown, more=entry.more + len(others)))


def _logged(entry: LogEntry) -> Iterator[str]:
    store = "" if entry.store == "project" else entry.store
    remarks = ", ".join(filter(None, [store, entry.origin, "undone" if entry.undone else ""]))
    who = f"{entry.author} ({remarks})" if remarks else entry.author
    when = entry.date[:16].replace("T", " ")
    yield f"{style(entry.commit[:8], 'yellow')} {when} {who}  {entry.subject}"
    for change in entry.revisions:
        yield from _change_lines(change)
    for name, (before, after) in entry.settings.items():
        yield f"    {name}: {field_value(before, 300)} -> {field_value(after, 300)}"
    if entry.more:
        yield f"    and {plural(entry.more, 'more file')}"


def _change_lines(change: MemoryChange) -> Iterator[str]:
    if change.before is None or change.after is None:
        yield f"    {change.id} {'added' if change.after else 'deleted'}"
    if change.after is None:
        return
    for name, (before, after) in change.fields().items():
        if name == "text" and change.before:
            yield f"    {change.id} text:"
            yield from _text_diff(before, after)
        elif change.before:
            values = f"{field_value(before)} -> {field_value(after)}"
            yield f"    {change.id} {one_line(name)}: {values}"
        else:
            yield f"    {change.id} {one_line(name)}: {field_value(after)}"


def _text_diff(before: str, after: str) -> Iterator[str]:
    from difflib import unified_diff

    for line in list(unified_diff(before.split("\n"), after.split("\n"), n=0, lineterm=""))[2:]:
        if not line.startswith("@@"):
            yield "      " + style(f"{line[0]} {line[1:]}", "red" if line[0] == "-" else "green")
