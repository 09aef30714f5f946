"""What every command has: the memories, output as text or JSON, and questions."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, TextIO, TypeVar

from gitmemo import Memories
from gitmemo.errors import GitmemoError
from gitmemo.model.text import printable

if TYPE_CHECKING:
    import click  # Imported late, because frequent.py does without it.

Function = TypeVar("Function", bound=Callable[..., Any])


class App:
    def __init__(self, memories: Memories | None) -> None:
        self._memories = memories
        self.wants_json = False
        self.says_yes = False

    @property
    def memories(self) -> Memories:
        self._memories = self._memories or Memories.open(source="cli")
        return self._memories

    @property
    def is_interactive(self) -> bool:
        return all(stream and stream.isatty() for stream in (sys.stdin, sys.stderr))

    def answer(self, value: Any, text: str | Iterable[str], page: bool = False) -> None:
        """The result: `value` with --json, and otherwise `text`, which may be lazy lines."""
        if self.wants_json:
            sys.stdout.write(json.dumps(_plain(value)) + "\n")
            return
        output = text if isinstance(text, str) else "\n".join(text)
        if not output:
            return
        if page and sys.stdout.isatty() and output.count("\n") >= _terminal_height():
            import click

            click.echo_via_pager(_styled(output, sys.stdout))
        else:
            print(_styled(output, sys.stdout), flush=True)

    def say(self, text: str) -> None:
        """Words beside the result. They go to stderr, so that JSON stays alone on stdout."""
        print(_styled(text, sys.stderr), file=sys.stderr, flush=True)

    def warn(self, text: str) -> None:
        self.say(f"{style('Warning:', 'yellow')} {text}")

    def fail(self, message: str, hint: str = "") -> int:
        self.say(f"{style('Error:', 'red')} {message}")
        if hint:
            self.say(f"{style('Hint:', 'cyan')} {hint}")
        return 1

    def confirm(self, question: str) -> None:
        """Go on only if the user agrees. Without a terminal, that takes --yes."""
        if not self.says_yes and not self.is_interactive:
            raise GitmemoError(f"Cannot ask without a terminal: {question}", "Add --yes to agree.")
        if not self.offer(question, default=False):
            raise GitmemoError("Nothing was changed.")

    def offer(self, question: str, default: bool = True) -> bool:
        """An optional step. Without a terminal or --yes, it is left out."""
        import click

        return self.says_yes or (
            self.is_interactive and click.confirm(printable(question), default, err=True)
        )

    def show_notices(self, already_shown: bool = False) -> None:
        for notice in self._memories.take_notices() if self._memories else ():
            if not already_shown:
                self.warn(notice)


def command(name: str, asks: bool = False, **settings: Any) -> Callable[[Function], click.Command]:
    """It is passed the App. It takes --json, and --yes, which is shown if it `asks`."""
    import click

    def decorate(function: Function) -> click.Command:
        built: click.Command = click.command(name, **settings)(click.pass_obj(function))
        yes = _flag(["-y", "--yes"], "says_yes", "Agree to every question.")
        yes.hidden = not asks
        built.params.append(yes)
        built.params.append(_flag(["--json"], "wants_json", "Print JSON."))
        return built

    return decorate


def _flag(names: list[str], attribute: str, meaning: str) -> click.Option:
    import click

    def remember(context: click.Context, _: click.Parameter, value: bool) -> None:
        if value and context.obj:
            setattr(context.obj, attribute, True)

    return click.Option(names, is_flag=True, expose_value=False, callback=remember, help=meaning)


# Styles travel as private marks that users' text cannot hold, and become escape codes only after
# that text's own control codes are gone.
_MARK = "\0"
_CODES = {"red": 31, "green": 32, "yellow": 33, "cyan": 36, "bold": 1, "dim": 2, "plain": 0}


def style(text: str, look: str) -> str:
    """`look` is red, green, yellow, cyan, bold or dim. It shows only on a terminal."""
    return f"{_MARK}{look}{_MARK}{text}{_MARK}plain{_MARK}"


def _styled(text: str, stream: TextIO) -> str:
    codes = _CODES if stream.isatty() and not os.environ.get("NO_COLOR") else {}
    return "".join(
        (f"\x1b[{codes[part]}m" if part in codes else "") if position % 2 else printable(part)
        for position, part in enumerate(text.split(_MARK))
    )


def _plain(value: Any) -> Any:
    if hasattr(value, "to_json"):
        return value.to_json()
    if hasattr(value, "_asdict"):
        return _plain(value._asdict())
    if isinstance(value, dict):
        return {name: _plain(item) for name, item in value.items()}
    return [_plain(item) for item in value] if isinstance(value, list | tuple) else value


def _terminal_height() -> int:
    return os.get_terminal_size(sys.stdout.fileno()).lines
