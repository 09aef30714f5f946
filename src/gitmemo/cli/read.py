"""These commands only read: search, list, context, show, tour and stats."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import click

from gitmemo import BUDGET, LEAST_BUDGET
from gitmemo.cli.app import App, field_value, indented, style, summary, with_stale_mark
from gitmemo.cli.options import command, filter_options, reading_options
from gitmemo.model.anchors import describe_anchors
from gitmemo.model.filters import Filter
from gitmemo.model.memory import Memory
from gitmemo.model.text import one_line, plural

if TYPE_CHECKING:
    from gitmemo import Hit, Stats, Week

_SHOWN = 10


@command("search")
@click.argument("query", nargs=-1)
@click.option("-n", "--limit", type=click.IntRange(1), default=10, help="How many at most.")
@click.option("--explain", is_flag=True, help="Show why each one ranked.")
@reading_options
def search(app: App, query: tuple[str, ...], limit: int, explain: bool, **filters: Any) -> None:
    """Find memories by their words and their meaning.

    An id or a citation is looked up. With no query, the most important recent memories are
    listed. Put -- before a query that starts with a dash.

    \b
    Examples:
      gitmemo search which database does auth use
      gitmemo search deploy --type pitfall --since 30d --explain
      gitmemo search "retry policy" --as-of 2027-01-31
    """
    chosen = Filter(**filters)
    hits = app.memories.search(" ".join(query), limit, chosen)
    lines = (line for hit in hits for line in _hit_lines(hit, explain, chosen.all_projects))
    app.answer([hit.to_json(explain) for hit in hits], lines)
    if not hits and not app.wants_json:
        app.say("No memory matches.")


@command("list")
@click.option("--unused", is_flag=True, help="Only those that no agent here has used.")
@reading_options
def list_(app: App, **filters: Any) -> None:
    """List memories, newest first.

    \b
    Examples:
      gitmemo list --type decision --author dev
      gitmemo list --filter '{"OR": [{"pinned": true}, {"confidence": {"lt": 0.5}}]}'
    """
    chosen = Filter(**filters)
    memories = app.memories.list(chosen)
    app.answer(memories, (_listed(memory, chosen.all_projects) for memory in memories), page=True)


@command("context")
@click.option("--prompt", help="Recall what is relevant to this. - reads standard input.")
@click.option("--path", "paths", multiple=True, help="Recall what is about this file.")
@click.option(
    "--budget",
    type=click.IntRange(LEAST_BUDGET),
    default=BUDGET,
    show_default=True,
    help="Bytes at most.",
)
@click.option("--explain", is_flag=True, help="Say why each was given whole, or just missed.")
def context(
    app: App, prompt: str | None, paths: tuple[str, ...], budget: int, explain: bool
) -> None:
    """Print what a fresh session is told: standing memories, sure matches and an index.

    \b
    Examples:
      gitmemo context --prompt "fix the login" --explain
      gitmemo context --path src/auth/login.py
    """
    if prompt:
        prompt = app.text_from(prompt)
    built = app.memories.context(prompt, paths=paths, budget=budget, explain=explain)
    lines = [built.text] if built.text else []
    if built.explanation is not None:
        lines.append(f"{len(built.text.encode()):,} of {budget:,} bytes used.")
        lines += [f"{style(id_, 'yellow')}  {why}" for id_, why in built.explanation.items()]
    app.answer(built, lines)


@command("show")
@click.argument("reference", metavar="ID")
def show(app: App, reference: str) -> None:
    """Print a memory with all its fields.

    \b
    Example:
      gitmemo show k3f9
    """
    memory = app.memories.get(reference)
    if app.is_agents:
        app.memories.recall.note_opened([memory])
    use = app.memories.recall.use_of(memory)
    stale = app.memories.recall.stale_reasons([memory] if memory.is_active else []).get(memory.id)
    answer = {"use": use._asdict(), "stale": stale} | memory.to_json()
    app.answer(answer, _described(memory, str(use), stale), page=True)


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
    chosen = Filter(**filters)
    sections = app.memories.recall.tour(by, chosen)
    stale = app.memories.recall.stale_reasons([m for _, found in sections for m in found[:limit]])
    lines = [line for name, found in sections for line in _section(name, found, limit, stale)]
    if chosen == Filter():
        if_empty = "There are no memories yet. `gitmemo remember` saves one."
    else:
        if_empty = "No memory matches."
    app.answer(sections, lines[1:] or if_empty, page=True)


@command("stats")
@click.option("--weekly", is_flag=True, help="A digest of the last seven days.")
def stats(app: App, weekly: bool) -> None:
    """Count the memories by type, author, age and use.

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


def _listed(memory: Memory, with_project: bool) -> str:
    project = f"  {one_line(memory.project)}" if with_project and memory.project else ""
    return summary(memory) + project


def _hit_lines(hit: Hit, explain: bool, with_project: bool) -> Iterator[str]:
    yield _listed(hit.memory, with_project)
    indent = " " * (len(hit.memory.id) + 2)
    if hit.passage:
        yield f"{indent}… {one_line(hit.best_passage, 100)}"
    if hit.stale:
        yield f"{indent}{style('possibly stale:', 'red')} {hit.stale}"
    if explain:
        yield indent + style(hit.explanation, "dim")


def _described(memory: Memory, use: str, stale: str | None) -> Iterator[str]:
    fields = memory.to_json() | {"anchors": tuple(describe_anchors(memory)), "used here": use}
    del fields["text"], fields["rivals"]
    for name, value in fields.items():
        if value not in (None, (), False) or isinstance(value, float):
            yield f"{style(f'{one_line(name)}:'.ljust(14), 'dim')} {field_value(value, 300)}"
    if stale:
        yield style(f"\nPossibly stale: {stale}", "yellow")
    yield f"\n{memory.text}"
    for rival in memory.rivals:
        yield style(f"\nIn dispute with this version by {rival.author}:", "red")
        yield indented(rival.text)


def _counts(counts: Stats) -> Iterator[str]:
    yield f"{plural(counts.total)}, {counts.pinned:,} pinned."
    yield from _table("By type", counts.by_type)
    yield from _table("By scope", counts.by_scope)
    yield from _table("By author", counts.by_author)
    yield from _table("By age", counts.by_age)
    yield from _table("By status, on all branches", counts.by_status)
    yield from _table("By use, on this machine", counts.by_use)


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


def _section(
    name: str, memories: Sequence[Memory], limit: int, stale: Mapping[str, str] = {}
) -> Iterator[str]:
    if memories:
        yield ""
        yield style(f"{one_line(name)} ({len(memories):,})", "bold")
    for memory in memories[:limit]:
        yield with_stale_mark(f"  {summary(memory)}", stale.get(memory.id))
    if len(memories) > limit:
        yield f"  and {len(memories) - limit:,} more"


def _table(title: str, counts: Mapping[str, int]) -> Iterator[str]:
    if counts:
        yield ""
        yield style(title, "bold")
        yield from (f"{number:>8,}  {one_line(name)}" for name, number in counts.items())
