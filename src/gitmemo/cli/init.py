"""init."""

from gitmemo.cli.app import App, command


@command("init", asks=True)
def init(app: App) -> None:
    """Set up memory for this checkout.

    \b
    Example:
      gitmemo init
    """
    store = app.memories.workspace.store_for("project")
    with store.writing():
        app.memories.workspace.note_project()
    app.answer({"path": store.folder}, f"Memories are kept in {store.folder}")
