"""search, list and context."""

from typing import Any

import click

from gitmemo.cli.app import App, command
from gitmemo.cli.display import summary
from gitmemo.cli.filters import filter_from, filter_options


@command("search")
@click.argument("query", nargs=-1)
@click.option("-n", "--limit", type=click.IntRange(1), default=10, help="How many at most.")
@filter_options
def search(app: App, query: tuple[str, ...], limit: int, **filters: Any) -> None:
    """Find memories."""
    hits = app.memories.search(" ".join(query), limit, filter_from(filters))
    app.answer(hits, (summary(hit.memory) for hit in hits))


@command("list")
@click.option("-a", "--all", "everything", is_flag=True, help="Also retired and other branches'.")
@filter_options
def list_(app: App, **filters: Any) -> None:
    """List memories, newest first."""
    memories = app.memories.list(filter_from(filters))
    app.answer(memories, map(summary, memories), page=True)


@command("context")
@click.option("--prompt", help="Also recall what is relevant to this.")
def context(app: App, prompt: str | None) -> None:
    """Print what an agent is told."""
    built = app.memories.context(prompt)
    app.answer(built, built.text)
