"""tour and stats."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import click

from gitmemo.cli.app import App, command, style
from gitmemo.cli.display import summary
from gitmemo.cli.filters import filter_from, filter_options
from gitmemo.model.filters import Filter
from gitmemo.model.memory import Memory
from gitmemo.model.text import one_line, plural
from gitmemo.recall.overview import Stats, Week

_SHOWN = 10


@command("tour")
@click.option("--by", type=click.Choice(["type", "category"]), default="type", help="How to group.")
@click.option(
    "-n", "--limit", type=click.IntRange(1), default=_SHOWN, help="How many of a group to print."
)
@filter_options
def tour(app: App, by: str, limit: int, **filters: Any) -> None:
    """Walk through what the project knows, the most important first.

    \b
    Examples:
      gitmemo tour
      gitmemo tour --by category --path src/auth
    """
    chosen = filter_from(filters)
    sections = app.memories.recall.tour(by, chosen)
    lines = [line for name, memories in sections for line in _section(name, memories, limit)]
    none = "There are no memories yet. `gitmemo remember` saves one."
    app.answer(
        sections, lines[1:] or (none if chosen == Filter() else "No memory matches."), page=True
    )


@command("stats")
@click.option("--weekly", is_flag=True, help="A digest of the last seven days.")
def stats(app: App, weekly: bool) -> None:
    """Count the memories by type, author and age.

    \b
    Example:
      gitmemo stats --weekly
    """
    if weekly:
        week = app.memories.recall.weekly()
        app.answer(week, _digest(week))
    else:
        counts = app.memories.recall.stats()
        app.answer(counts, _counts(counts))


def _counts(counts: Stats) -> Iterator[str]:
    yield f"{plural(counts.total)}, {counts.pinned:,} pinned."
    yield from _table("By type", counts.by_type)
    yield from _table("By scope", counts.by_scope)
    yield from _table("By author", counts.by_author)
    yield from _table("By age", counts.by_age)
    yield from _table("By status, on all branches", counts.by_status)


def _digest(week: Week) -> Iterator[str]:
    yield f"{plural(week.commits, 'commit')} since {week.since[:10]}."
    yield from _table("By operation", week.by_operation)
    yield from _table("By author", week.by_author)
    for name, memories in (
        ("added", week.added),
        ("changed", week.changed),
        ("retired", week.retired),
    ):
        yield from _section(name, memories, _SHOWN)


def _section(name: str, memories: Sequence[Memory], limit: int) -> Iterator[str]:
    if memories:
        yield ""
        yield style(f"{one_line(name)} ({len(memories):,})", "bold")
        yield from (f"  {summary(memory)}" for memory in memories[:limit])
    if len(memories) > limit:
        yield f"  and {len(memories) - limit:,} more"


def _table(title: str, counts: Mapping[str, int]) -> Iterator[str]:
    if counts:
        yield ""
        yield style(title, "bold")
        yield from (f"{number:>8,}  {one_line(name)}" for name, number in counts.items())
