"""index, and the model that init offers."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

import click

from gitmemo.cli.app import App, command
from gitmemo.errors import GitmemoError
from gitmemo.model.text import plural


@command("index")
@click.option("--background", is_flag=True, hidden=True)
def index(app: App, background: bool) -> None:
    """Bring search wholly up to date, and download its model if need be.

    \b
    Example:
      gitmemo index
    """
    recall = app.memories.recall
    if background:
        if hasattr(os, "nice"):
            os.nice(10)
        recall.index_keywords()
        recall.embeddings.embed_backlog(alone=True)
        return
    _announce_download(app)
    with progress_bar(app, "Embedding") as progress:
        embedded = recall.index(progress)
    model = recall.embeddings.model if recall.embeddings.folder else None
    how = f"Embedded {plural(embedded)}." if model else "It runs on keywords only."
    app.answer({"embedded": embedded, "model": model}, f"Search is up to date. {how}")


def offer_model(app: App) -> None:
    """Search works without the model, so a failed download is only a warning."""
    embeddings = app.memories.recall.embeddings
    try:
        if _announce_download(app):
            embeddings.fetch()
    except GitmemoError as error:
        app.warn(str(error))


@contextmanager
def progress_bar(app: App, label: str) -> Iterator[Callable[[int, int], None]]:
    """Appears at the first report, and only on a terminal."""
    with ExitStack() as stack:
        bar = None

        def report(done: int, total: int) -> None:
            nonlocal bar
            bar = bar or stack.enter_context(
                click.progressbar(
                    length=total, label=label, file=sys.stderr, hidden=not app.is_interactive
                )
            )
            bar.length = total
            bar.update(done - bar.pos)

        yield report


def _announce_download(app: App) -> bool:
    embeddings = app.memories.recall.embeddings
    is_needed = embeddings.is_on and embeddings.folder is None
    if is_needed:
        app.say(f"Fetching {embeddings.model} for search by meaning.")
    return is_needed
