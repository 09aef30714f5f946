"""The options that choose memories, for search, list, tour and forget."""

import json
from collections.abc import Callable
from typing import Any

import click

from gitmemo.cli.options import SCOPE, stacked
from gitmemo.errors import InvalidError
from gitmemo.model.filters import Filter
from gitmemo.store.query import FILTER_STATUSES, moment_of

_STATUS = click.Choice(FILTER_STATUSES, case_sensitive=False)


def _checked(read: Callable[[str], Any]) -> Callable[[click.Context, click.Parameter, Any], Any]:
    def callback(context: click.Context, parameter: click.Parameter, value: str | None) -> Any:
        try:
            return None if value is None else read(value)
        except (InvalidError, ValueError, RecursionError) as error:
            raise click.BadParameter(str(error)) from None

    return callback


def _conditions(text: str) -> Any:
    from gitmemo.model.filters import predicate

    where = json.loads(text)
    predicate(where)
    return where


filter_options = stacked(
    click.option("-t", "--type", "types", multiple=True, help="Only this type."),
    click.option("--tag", "tags", multiple=True, help="Only with this tag."),
    click.option("-s", "--scope", "scopes", type=SCOPE, multiple=True, help="Only this scope."),
    click.option("--author", help="Only by this address, or its part before the @."),
    click.option("--branch", help="Only those made on this branch."),
    click.option("--path", "paths", multiple=True, help="Only about this file or folder."),
    click.option(
        "--since",
        metavar="DATE",
        callback=_checked(moment_of),
        help="Created since a date, or an age such as 7d.",
    ),
    click.option(
        "--until",
        metavar="DATE",
        callback=_checked(lambda text: moment_of(text, end_of_day=True)),
        help="Created no later than this.",
    ),
    click.option("--pinned/--unpinned", default=None, help="Only pinned, or only unpinned."),
    click.option("--status", "statuses", type=_STATUS, multiple=True, help="Default: active."),
    click.option("--all-projects", is_flag=True, help="In every project on this machine."),
    click.option(
        "--filter",
        "where",
        metavar="JSON",
        callback=_checked(_conditions),
        help="Conditions in AND, OR and NOT.",
    ),
)
reading_options = stacked(
    click.option(
        "-a", "--all", "everything", is_flag=True, help="Also retired ones, and other branches'."
    ),
    click.option("--as-of", metavar="DATE|COMMIT", help="As the memories were then."),
    filter_options,
)


def filter_from(options: dict[str, Any]) -> Filter:
    return Filter(**options)
