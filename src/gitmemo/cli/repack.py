"""repack, which a write starts in the background when it is due."""

import os

import click

from gitmemo.cli.app import App, command
from gitmemo.store import packing


@command("repack", hidden=True)
@click.argument("store", type=click.Path(exists=True, file_okay=False))
def repack(app: App, store: str) -> None:
    """Pack the git objects of the store in the folder STORE."""
    if hasattr(os, "nice"):
        os.nice(10)
    packing.pack(store)
