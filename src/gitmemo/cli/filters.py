"""The options that choose memories, for search, list and forget."""

from typing import Any

import click

from gitmemo.cli.options import SCOPE, stacked
from gitmemo.model.filters import Filter

filter_options = stacked(
    click.option("-t", "--type", "types", multiple=True, help="Only this type."),
    click.option("--tag", "tags", multiple=True, help="Only with this tag."),
    click.option("-s", "--scope", "scopes", type=SCOPE, multiple=True, help="Only this scope."),
    click.option("--author", help="Only by this author."),
    click.option("--pinned/--unpinned", default=None, help="Only pinned, or only unpinned."),
)


def filter_from(options: dict[str, Any]) -> Filter:
    return Filter(**options)
