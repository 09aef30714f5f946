"""Commands are declared, and share their options, through these helpers."""

import json
from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar

import click

from gitmemo.cli.app import App
from gitmemo.cli.client import READING_COMMANDS
from gitmemo.errors import InvalidError
from gitmemo.model.filters import FILTER_STATUSES, predicate
from gitmemo.model.memory import SCOPES
from gitmemo.model.timestamps import moment_of

SCOPE = click.Choice(SCOPES, case_sensitive=False)
_STATUS = click.Choice(FILTER_STATUSES, case_sensitive=False)

_Function = TypeVar("_Function", bound=Callable[..., Any])


def command(
    name: str, asks: bool = False, for_agents: bool = False, **settings: Any
) -> Callable[[_Function], click.Command]:
    """Declare a command that gets the App. It takes --json, and --yes, hidden unless it `asks`.

    One that is `for_agents` does what a tool does, so an agent that runs it has a tool's limits.
    """

    def decorate(function: _Function) -> click.Command:
        @wraps(function)
        def run(app: App, /, **arguments: Any) -> Any:
            if for_agents:
                app.write_as_caller()
            if name in READING_COMMANDS or (for_agents and app.is_agents):
                app.memories.team.pull_if_new()
            return function(app, **arguments)

        built: click.Command = click.command(name, **settings)(click.pass_obj(run))
        yes = _flag(["-y", "--yes"], "says_yes", "Agree to every question.")
        yes.hidden = not asks
        built.params.append(yes)
        built.params.append(_flag(["--json"], "wants_json", "Print JSON."))
        return built

    return decorate


def given(fields: dict[str, Any]) -> dict[str, Any]:
    """Return the options that the user typed."""
    return {name: value for name, value in fields.items() if value is not None and value != ()}


def count_given(*alternatives: object) -> int:
    """Return how many of these arguments and flags the user gave."""
    return sum(1 for alternative in alternatives if alternative)


def _flag(names: list[str], attribute: str, meaning: str) -> click.Option:
    def set_flag(context: click.Context, _: click.Parameter, value: bool) -> None:
        if value and context.obj:
            setattr(context.obj, attribute, True)

    return click.Option(names, is_flag=True, expose_value=False, callback=set_flag, help=meaning)


class _Fraction(click.FloatRange):
    """An empty value passes, as it does for the other fields, to clear it."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        return value if value == "" else super().convert(value, param, ctx)


def _stacked(*options: Callable[[Any], Any]) -> Callable[[_Function], _Function]:
    def decorate(function: _Function) -> _Function:
        for option in reversed(options):
            function = option(function)
        return function

    return decorate


def _checked(read: Callable[[str], Any]) -> Callable[[click.Context, click.Parameter, Any], Any]:
    def callback(context: click.Context, parameter: click.Parameter, value: str | None) -> Any:
        try:
            return None if value is None else read(value)
        except (InvalidError, ValueError, RecursionError) as error:
            raise click.BadParameter(str(error)) from None

    return callback


def _conditions(text: str) -> Any:
    where = json.loads(text)
    predicate(where)
    return where


def period_options(verb: str) -> Callable[[_Function], _Function]:
    return _stacked(
        click.option(
            "--since",
            metavar="DATE",
            callback=_checked(moment_of),
            help=f"{verb} since a date, or an age such as 7d.",
        ),
        click.option(
            "--until",
            metavar="DATE",
            callback=_checked(lambda text: moment_of(text, end_of_day=True)),
            help=f"{verb} no later than this.",
        ),
    )


field_options = _stacked(
    click.option("-t", "--type", help="rule, pitfall, decision, convention, fact, task, ..."),
    click.option("-s", "--scope", type=SCOPE, help="Who recalls it, and where."),
    click.option("-k", "--key", help="A fact's name, as object.aspect. It has one value."),
    click.option("--tag", "tags", multiple=True, help="A tag. May be repeated."),
    click.option("--path", "paths", multiple=True, help="Files that it is about. May be repeated."),
    click.option(
        "--command",
        "commands",
        multiple=True,
        metavar="PATTERN",
        help="Tell it to an agent that is about to run this, such as 'git push*'. May be repeated.",
    ),
    click.option("--title", help="A short title that says when it matters."),
    click.option("--description", help="One line that sums it up."),
    click.option("--category", help="Its section in `gitmemo tour`."),
    click.option("--confidence", type=_Fraction(0, 1), help="How sure it is."),
    click.option("--importance", type=_Fraction(0, 1), help="How high it ranks."),
    click.option("--expires", metavar="DATE", help="When it stops being true."),
    click.option("--allow-secret", is_flag=True, help="Mark what looks like a secret as harmless."),
)
filter_options = _stacked(
    click.option("-t", "--type", "types", multiple=True, help="Only this type."),
    click.option("--tag", "tags", multiple=True, help="Only with this tag."),
    click.option("-s", "--scope", "scopes", type=SCOPE, multiple=True, help="Only this scope."),
    click.option("--author", help="Only by this address, or its part before the @."),
    click.option("--branch", help="Only those made on this branch."),
    click.option("--path", "paths", multiple=True, help="Only about this file or folder."),
    period_options("Created"),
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
reading_options = _stacked(
    click.option(
        "-a", "--all", "everything", is_flag=True, help="Also retired ones, and other branches'."
    ),
    click.option("--as-of", metavar="DATE|COMMIT", help="As the memories were then."),
    filter_options,
)
