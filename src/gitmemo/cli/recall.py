"""search, list and context."""

from typing import Any

import click

from gitmemo.cli import frequent
from gitmemo.cli.app import App, command
from gitmemo.cli.filters import filter_from, reading_options
from gitmemo.cli.options import read_text
from gitmemo.recall.hits import BUDGET, LEAST_BUDGET


@command("search")
@click.argument("query", nargs=-1)
@click.option(
    "-n", "--limit", type=click.IntRange(1), default=frequent.LIMIT, help="How many at most."
)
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
    frequent.search(app, " ".join(query), limit, filter_from(filters), explain)


@command("list")
@reading_options
def list_(app: App, **filters: Any) -> None:
    """List memories, newest first.

    \b
    Examples:
      gitmemo list --type decision --author dev
      gitmemo list --filter '{"OR": [{"pinned": true}, {"confidence": {"lt": 0.5}}]}'
    """
    chosen = filter_from(filters)
    memories = app.memories.list(chosen)
    app.answer(
        memories, (frequent.listed(memory, chosen.all_projects) for memory in memories), page=True
    )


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
    frequent.context(app, prompt and read_text(prompt), **options)
