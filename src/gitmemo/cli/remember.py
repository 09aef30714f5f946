"""remember."""

from typing import Any

import click

from gitmemo.cli import frequent
from gitmemo.cli.app import App, command
from gitmemo.cli.options import field_options, given, read_text


@command("remember")
@click.argument("text", nargs=-1, required=True)
@field_options
@click.option("--pin", "pinned", is_flag=True, help="Put it in every context, and protect it.")
@click.option("--supersedes", multiple=True, metavar="ID", help="A memory that it replaces.")
def remember(app: App, text: tuple[str, ...], **fields: Any) -> None:
    """Save a memory. With - as the text, it is read from standard input.

    \b
    Examples:
      gitmemo remember "Auth runs on PostgreSQL 16" --type decision --key auth.database
      gitmemo remember "Never edit generated clients" --type rule --path "src/gen/**"
    """
    frequent.remember(app, read_text(" ".join(text)), **given(fields))
