"""search, list and context."""

from collections.abc import Iterator
from typing import Any

import click

from gitmemo.cli.app import App, command, style
from gitmemo.cli.display import summary
from gitmemo.cli.filters import filter_from, reading_options
from gitmemo.cli.options import read_text
from gitmemo.model.memory import Memory
from gitmemo.model.text import one_line
from gitmemo.recall.hits import BUDGET, LEAST_BUDGET, Hit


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
    chosen = filter_from(filters)
    hits = app.memories.search(" ".join(query), limit, chosen)
    lines = (line for hit in hits for line in _described(hit, explain, chosen.all_projects))
    app.answer([hit.to_json(explain) for hit in hits], lines)
    if not hits and not app.wants_json:
        app.say("No memory matches.")


@command("list")
@reading_options
def list_(app: App, **filters: Any) -> None:
    """List memories, newest first.

    \b
    Examples:
      gitmemo list --type decision --author ana
      gitmemo list --filter '{"OR": [{"pinned": true}, {"confidence": {"lt": 0.5}}]}'
    """
    chosen = filter_from(filters)
    memories = app.memories.list(chosen)
    app.answer(memories, (_line(memory, chosen.all_projects) for memory in memories), page=True)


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
@click.option("--explain", is_flag=True, help="Show why each memory is in it, or is not.")
def context(app: App, prompt: str | None, **options: Any) -> None:
    """Print what an agent is told.

    \b
    Examples:
      gitmemo context --prompt "fix the login" --explain
      gitmemo context --path src/auth/login.py
    """
    built = app.memories.context(prompt and read_text(prompt), **options)
    lines = [built.text] if built.text else []
    if built.explanation is not None:
        lines.append(f"{len(built.text.encode()):,} of {options['budget']:,} bytes used.")
        lines += [f"{style(id_, 'yellow')}  {why}" for id_, why in built.explanation.items()]
    app.answer(built, lines)


def _described(hit: Hit, explain: bool, with_project: bool) -> Iterator[str]:
    yield _line(hit.memory, with_project)
    indent = " " * (len(hit.memory.id) + 2)
    if hit.passage:
        yield f"{indent}… {one_line(hit.best_passage, 100)}"
    if hit.stale:
        yield f"{indent}{style('possibly stale:', 'red')} {hit.stale}"
    if explain:
        yield indent + style(hit.explanation, "dim")


def _line(memory: Memory, with_project: bool) -> str:
    project = f"  {one_line(memory.project)}" if with_project and memory.project else ""
    return summary(memory) + project
