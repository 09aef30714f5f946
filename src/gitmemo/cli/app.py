"""An App is what every command gets: the memories, output as text or JSON, and questions."""

from __future__ import annotations

import json
import sqlite3
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import islice
from typing import Any

from gitmemo import Memories
from gitmemo.cli.terminal import Terminal
from gitmemo.errors import GitmemoError, Note, ReviewNeededError
from gitmemo.model.fields import MAX_TEXT_BYTES
from gitmemo.model.memory import Memory
from gitmemo.model.progress import Progress
from gitmemo.model.text import one_line, printable

_LINES_AT_ONCE = 1000
_QUIET_SECONDS = 0.3  # A shorter job needs no bar.
# Styles travel as private marks that users' text cannot hold, and become escape codes only after
# that text's own control codes are gone.
_MARK = "\0"
_CODES = {"red": 31, "green": 32, "yellow": 33, "cyan": 36, "bold": 1, "dim": 2, "plain": 0}

# Codex, Gemini CLI, Copilot CLI and VS Code let no hook set a variable, but they set these for
# their agents' commands.
_HOSTS_OWN_MARKS = ("CODEX_THREAD_ID", "GEMINI_CLI", "COPILOT_AGENT_SESSION_ID", "COPILOT_AGENT")
# Our hook, Claude Code and Cursor set these for an agent, but a user's terminal may inherit them.
_SHARED_MARKS = ("GITMEMO_SESSION_PROJECT", "CLAUDECODE", "CURSOR_AGENT", "DSH_SHELL")


class _DeclinedError(GitmemoError):
    """The user answered no, which ends the command and is no fault."""


class App:
    def __init__(self, terminal: Terminal) -> None:
        self.terminal = terminal
        self.wants_json = False
        self.says_yes = False
        self._memories: Memories | None = None
        self._writes_as_agent = False

    @property
    def memories(self) -> Memories:
        self._memories = self._memories or self.terminal.open("cli")
        return self._memories

    @property
    def is_agents(self) -> bool:
        """The command comes from the shell that a host gave its agent."""
        variables = self.terminal.variables
        is_marked = any(name in variables for name in _SHARED_MARKS) and not self.is_interactive
        return is_marked or any(name in variables for name in _HOSTS_OWN_MARKS)

    def write_as_caller(self) -> None:
        if self.is_agents and not self._writes_as_agent:
            self._memories = self.terminal.open("shell")
            self._writes_as_agent = True

    @property
    def is_interactive(self) -> bool:
        return self.terminal.input_is_tty and self.terminal.errors_are_tty

    def answer(self, value: Any, text: str | Iterable[str], page: bool = False) -> None:
        """Print the result: `value` with --json, and otherwise `text`, whose lines may be lazy."""
        if self.wants_json:
            self.terminal.write(json.dumps(_plain(value)) + "\n")
            return
        is_tty = self.terminal.output_is_tty
        lines = [text] if isinstance(text, str) else text
        # Styling copies a text several times over, so a long one is styled in parts.
        parts = [self._styled(part, is_tty) for part in in_parts(lines)]
        if parts not in ([], ["\n"]):
            show = self.terminal.page if page and is_tty else self.terminal.write
            show("".join(parts))

    def say(self, text: str) -> None:
        """Print a remark. It goes to stderr, so that JSON stays alone on stdout."""
        self.terminal.write_error(self._styled(text, self.terminal.errors_are_tty))

    def warn(self, text: str) -> None:
        self.say(f"{style('Warning:', 'yellow')} {text}")

    def fail(self, message: str, hint: str = "") -> int:
        self.say(f"{style('Error:', 'red')} {message}")
        if hint:
            self.say(f"{style('Hint:', 'cyan')} {hint}")
        return 1

    def ask(self, question: str) -> bool:
        """Return the user's answer, which is needed. Without a terminal, that takes --yes."""
        if not self.says_yes and not self.is_interactive:
            raise GitmemoError(f"Cannot ask without a terminal: {question}", "Add --yes to agree.")
        return self.offer(question, default=False)

    def confirm(self, question: str) -> None:
        """Go on only if the user agrees."""
        if not self.ask(question):
            raise _DeclinedError("Nothing was changed.")

    def confirm_sending(self, question: str) -> None:
        """Ask before memories go to a team. An agent's --yes does not answer that."""
        self.refuse_agents(question)
        self.confirm(question)

    def refuse_agents(self, question: str) -> None:
        if self.is_agents:
            raise ReviewNeededError(f"Only the user can answer: {question}")

    def offer(self, question: str, default: bool = True) -> bool:
        """Ask whether to take an optional step. Without a terminal, only --yes agrees."""
        import click

        if self.says_yes:
            return True
        return self.is_interactive and click.confirm(printable(question), default, err=True)

    @contextmanager
    def progress(self) -> Iterator[Progress]:
        """Yield a callback that draws a bar for each step of a long job, on a terminal."""
        import click

        started, bars = time.monotonic(), {}
        with ExitStack() as drawn:

            def report(step: str, done: int, total: int) -> None:
                if not self.terminal.errors_are_tty or time.monotonic() - started < _QUIET_SECONDS:
                    return
                if step not in bars:
                    drawn.close()
                    bar = click.progressbar(length=total, label=f"{step:9}", file=sys.stderr)
                    bars[step] = drawn.enter_context(bar)
                bars[step].length = total
                bars[step].update(done - bars[step].pos)

            yield report

    def text_from(self, typed: str) -> str:
        """Return `typed`, or for `-` standard input, read to well past the limit on a text."""
        if typed != "-":
            return typed
        return self.terminal.read(4 * MAX_TEXT_BYTES).decode("utf-8-sig", "surrogateescape")

    def show_notices(self) -> None:
        for notice in self.take_notices():
            show = self.say if isinstance(notice, Note) else self.warn
            show(notice)

    def take_notices(self) -> list[str]:
        return self._memories.take_notices() if self._memories else []

    def prepare_to_read(self) -> None:
        with suppress(Exception):  # The command meets it again, and reports it.
            self.memories.prepare_to_read()

    def prepare_to_write(self) -> None:
        """A write begins by reading the store, as whoever makes it."""
        with suppress(Exception):
            self.write_as_caller()
            self.memories.prepare_to_read()

    def run(self, action: Callable[[], int | None]) -> int:
        """Run a command, and turn an expected failure into a message and an exit status."""
        try:
            try:
                return action() or 0
            finally:
                self.show_notices()
        except BrokenPipeError:
            return 1
        except _DeclinedError as declined:
            self.say(declined.message)
            return 1
        except GitmemoError as error:
            return self.fail(error.message, error.hint)
        except OSError as error:
            where = f": {error.filename}" if error.filename else "."
            return self.fail(f"{error.strerror or error}{where}", "Fix that, then run it again.")
        except sqlite3.OperationalError as error:
            return self.fail(
                f"The catalog cannot be used: {error}.", "Check free space and permissions."
            )

    def _styled(self, text: str, is_tty: bool) -> str:
        """Return the text as whole lines, with its marks turned into colours or dropped."""
        codes = _CODES if is_tty and not self.terminal.variables.get("NO_COLOR") else {}
        parts = text.split(_MARK)
        parts[::2] = map(printable, parts[::2])
        parts[1::2] = (f"\x1b[{codes[look]}m" if look in codes else "" for look in parts[1::2])
        return "".join(parts) + "\n"


def in_parts(lines: Iterable[str]) -> Iterator[str]:
    """Join the lines some at a time. A part has no line end after its last line."""
    remaining = iter(lines)
    while some := list(islice(remaining, _LINES_AT_ONCE)):
        yield "\n".join(some)


def style(text: str, look: str) -> str:
    """Mark the text as red, green, yellow, cyan, bold or dim. Only a terminal shows that."""
    return f"{_MARK}{look}{_MARK}{text}{_MARK}plain{_MARK}"


def summary(memory: Memory) -> str:
    """Return the line that stands for a memory in a list."""
    marks = [
        memory.type,
        _reach(memory),
        "pinned" if memory.pinned else "",
        "disputed" if memory.rivals else "",
        "" if memory.is_active else memory.status,
    ]
    label = style(f"({', '.join(filter(None, marks))})", "dim")
    return f"{style(memory.id, 'yellow')}  {one_line(memory.title or memory.text, 100)}  {label}"


def with_stale_mark(line: str, reason: str | None) -> str:
    """Return a memory's line in an indented list, and below it why the memory may be stale."""
    return f"{line}\n    {style('possibly stale:', 'red')} {reason}" if reason else line


def acknowledgement(verb: str, memory: Memory) -> str:
    if memory.is_proposal:
        verb = "Waiting for you in `gitmemo review`"
    return f'{verb}: "{one_line(memory.text)}" {style(memory.citation, "yellow")}'


def indented(text: str, width: int = 4) -> str:
    return "\n".join(" " * width + line if line else "" for line in text.split("\n"))


def field_value(value: Any, width: int = 80) -> str:
    if isinstance(value, list | tuple):
        value = ", ".join(
            str(v["text"] if isinstance(v, dict) and "text" in v else v) for v in value
        )
    if isinstance(value, bool):
        return str(value).lower()
    return "none" if value in (None, "") else one_line(str(value), width)


def _reach(memory: Memory) -> str:
    if memory.is_proposal:
        return "personal, to review"
    if memory.is_withheld:
        return "branch not pushed" if memory.is_active else "never shared"
    return "" if memory.scope == "project" else memory.scope


def _plain(value: Any) -> Any:
    if hasattr(value, "to_json"):
        return value.to_json()
    if hasattr(value, "_asdict"):
        return _plain(value._asdict())
    if isinstance(value, dict):
        return {name: _plain(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return value
