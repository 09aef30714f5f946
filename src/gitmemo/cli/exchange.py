"""import and export."""

import click

from gitmemo.cli.app import App, command


@command("import")
@click.argument("path", type=click.Path(exists=True))
def import_(app: App, path: str) -> None:
    """Import JSON Lines."""
    outcomes = app.memories.exchange.import_path(path)
    app.memories.recall.index_keywords()
    added = sum(outcome.result == "added" for outcome in outcomes)
    app.answer({"added": added}, f"Added {added}.")


@command("export")
def export(app: App) -> None:
    """Export JSON Lines."""
    for line in app.memories.exchange.export():
        print(line)
