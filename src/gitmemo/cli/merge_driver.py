"""merge-driver, which git runs for a file of a store that both sides changed."""

from pathlib import Path

import click

from gitmemo.cli.app import App, command
from gitmemo.errors import InvalidError
from gitmemo.model.text import one_line
from gitmemo.store.merge import merged_file

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@command("merge-driver", hidden=True)
@click.argument("base", type=_FILE)
@click.argument("ours", type=_FILE)
@click.argument("theirs", type=_FILE)
@click.argument("path")
def merge_driver(app: App, base: Path, ours: Path, theirs: Path, path: str) -> int:
    """Merge three versions of the store's file PATH into the file OURS."""
    try:
        content, notes = merged_file(path, *(file.read_bytes() for file in (base, ours, theirs)))
    except InvalidError as error:
        message = f"{one_line(path, 250)} was not merged. {error.message}"
        return app.fail(message, "Run `gitmemo sync` to finish the merge.")
    ours.write_bytes(content)
    for note in notes:
        app.warn(note)
    return 0
