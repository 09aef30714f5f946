"""ui."""

import sys
import threading
import webbrowser

import click

from gitmemo.cli.app import App, command


@command("ui")
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="By default, a free one.")
@click.option("--no-browser", is_flag=True, help="Only print the address.")
def ui(app: App, port: int, no_browser: bool) -> None:
    """Browse and curate the memories in a local web page.

    The address holds a secret that lasts until you press Ctrl-C. Only this machine can reach it.

    \b
    Example:
      gitmemo ui --port 8377 --no-browser
    """
    from gitmemo.web.app import Server

    server = Server(app.memories.workspace.checkout.folder, port)
    app.show_notices()
    app.answer({"url": server.url}, server.url)
    sys.stdout.flush()
    app.say("Press Ctrl-C to stop.")
    if app.is_interactive and not no_browser:
        # A text-mode browser would not return until it is closed.
        threading.Thread(target=webbrowser.open, args=[server.ticket_url], daemon=True).start()
    server.run()
