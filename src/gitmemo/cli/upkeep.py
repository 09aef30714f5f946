"""These commands inspect and maintain a store: path, git, index and hidden ones."""

from __future__ import annotations

import os
from pathlib import Path

import click

from gitmemo import pack
from gitmemo.cli.app import App
from gitmemo.cli.options import command
from gitmemo.errors import GitmemoError, InvalidError
from gitmemo.model.text import one_line, plural

_personal_option = click.option("--personal", is_flag=True, help="The personal store.")
_org_option = click.option("--org", is_flag=True, help="The organisation's store.")
_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@command("path")
@_personal_option
@_org_option
def path(app: App, personal: bool, org: bool) -> None:
    """Print the folder of the store.

    \b
    Example:
      cd "$(gitmemo path)"
    """
    folder = app.memories.store_folder(personal, org)
    app.answer({"path": folder}, folder)


@command("git", context_settings={"ignore_unknown_options": True, "allow_interspersed_args": False})
@_personal_option
@_org_option
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
def git(app: App, personal: bool, org: bool, arguments: tuple[str, ...]) -> int:
    """Run git in the store.

    \b
    Example:
      gitmemo git log --grep "Operation: pin"
    """
    finished = app.memories.run_git(arguments, personal, capture=app.wants_json, org=org)
    status = finished.returncode
    app.answer({"status": status, "stdout": finished.stdout, "stderr": finished.stderr}, "")
    return status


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
    offer_model(app)
    announce_download(app)
    with app.progress() as progress:
        embedded = recall.index(progress)
    embeddings = recall.embeddings
    model = embeddings.model if embeddings.folder and embeddings.can_run else None
    how = f"Embedded {plural(embedded)}." if model else "It runs on keywords only."
    app.answer({"embedded": embedded, "model": model}, f"Search is up to date. {how}")


@command("merge-driver", hidden=True)
@click.argument("base", type=_FILE)
@click.argument("ours", type=_FILE)
@click.argument("theirs", type=_FILE)
@click.argument("path")
def merge_driver(app: App, base: Path, ours: Path, theirs: Path, path: str) -> int:
    """Merge three versions of the store's file PATH into the file OURS."""
    from gitmemo import merged_file

    try:
        content, notes = merged_file(path, *(file.read_bytes() for file in (base, ours, theirs)))
    except InvalidError as error:
        message = f"{one_line(path, 250)} was not merged. {error.message}"
        return app.fail(message, "Run `gitmemo sync` to finish the merge.")
    ours.write_bytes(content)
    for note in notes:
        app.warn(note)
    return 0


@command("repack", hidden=True)
@click.argument("store", type=click.Path(exists=True, file_okay=False))
def repack(app: App, store: str) -> None:
    """Pack the git objects of the store in the folder STORE."""
    if hasattr(os, "nice"):
        os.nice(10)
    pack(store)


def offer_model(app: App) -> None:
    """Offer a model that suits the memories better. Only a person's answer starts its download."""
    embeddings = app.memories.recall.embeddings
    if (suggestion := embeddings.suggestion()) is None:
        return
    app.say(suggestion.reason)
    question = f"Download a multilingual one ({suggestion.megabytes} MB), for all your projects?"
    if app.says_yes or not app.offer(question, default=False):
        app.say(suggestion.hint)
        return
    try:
        embeddings.switch_to(suggestion.model)
    except GitmemoError as error:
        app.warn(f"The model stays as it was. {error.message}")


def announce_download(app: App) -> bool:
    """Return whether the embedding model has yet to be fetched, and tell the user if so."""
    embeddings = app.memories.recall.embeddings
    is_needed = embeddings.folder is None and embeddings.can_run
    if is_needed:
        app.say(f"Fetching {embeddings.model} for search by meaning.")
    return is_needed
