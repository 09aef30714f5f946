"""Options and arguments that several commands share."""

import sys
from collections.abc import Callable
from typing import Any

import click

from gitmemo.cli.app import Function
from gitmemo.model.fields import MAX_TEXT_BYTES
from gitmemo.model.memory import SCOPES

SCOPE = click.Choice(SCOPES, case_sensitive=False)


class _Fraction(click.FloatRange):
    """An empty value passes, as it does for the other fields, to clear it."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        return value if value == "" else super().convert(value, param, ctx)


def stacked(*options: Callable[[Any], Any]) -> Callable[[Function], Function]:
    def decorate(function: Function) -> Function:
        for option in reversed(options):
            function = option(function)
        return function

    return decorate


field_options = stacked(
    click.option("-t", "--type", help="rule, pitfall, decision, convention, fact, task, ..."),
    click.option("-s", "--scope", type=SCOPE, help="Who recalls it, and where."),
    click.option("-k", "--key", help="A fact's name, as object.aspect. It has one value."),
    click.option("--tag", "tags", multiple=True, help="A tag. May be repeated."),
    click.option("--path", "paths", multiple=True, help="Files that it is about. May be repeated."),
    click.option("--title", help="A short title."),
    click.option("--description", help="One line on when it matters."),
    click.option("--category", help="Its section in `gitmemo tour`."),
    click.option("--confidence", type=_Fraction(0, 1), help="How sure it is."),
    click.option("--importance", type=_Fraction(0, 1), help="How high it ranks."),
    click.option("--expires", metavar="DATE", help="When it stops being true."),
    click.option("--allow-secret", is_flag=True, help="Mark what looks like a secret as harmless."),
)


def given(fields: dict[str, Any]) -> dict[str, Any]:
    """The options that were typed."""
    return {name: value for name, value in fields.items() if value is not None and value != ()}


def read_text(text: str) -> str:
    """`-` stands for standard input. Reading stops well past the limit, which then refuses it."""
    return sys.stdin.read(4 * MAX_TEXT_BYTES).removeprefix("\ufeff") if text == "-" else text
