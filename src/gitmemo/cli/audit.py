"""show, log, path and git."""

import subprocess
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

from gitmemo.cli.app import App, command, style
from gitmemo.cli.display import indented
from gitmemo.errors import GitmemoError
from gitmemo.git.run import user_environment
from gitmemo.model.memory import Memory
from gitmemo.model.text import one_line, plural
from gitmemo.store import scaffold

if TYPE_CHECKING:
    from gitmemo.store.history import LogEntry, Revision

_personal_option = click.option("--personal", is_flag=True, help="The personal store.")


@command("show")
@click.argument("reference", metavar="ID")
def show(app: App, reference: str) -> None:
    """Print a memory with all its fields.

    \b
    Example:
      gitmemo show k3f9
    """
    memory = app.memories.get(reference)
    app.answer(memory, _described(memory), page=True)


@command("log")
@click.argument("reference", metavar="[ID]", required=False)
@click.option("-n", "--limit", type=click.IntRange(1), default=50, help="How many commits at most.")
def log(app: App, reference: str | None, limit: int) -> None:
    """Show who changed what and when, field by field.

    \b
    Example:
      gitmemo log k3f9
    """
    entries = app.memories.log(reference, limit)
    app.answer(entries, (line for entry in entries for line in _logged(entry)), page=True)


@command("path")
@_personal_option
def path(app: App, personal: bool) -> None:
    """Print the folder of the store.

    \b
    Example:
      cd "$(gitmemo path)"
    """
    folder = app.memories.workspace.store_for("global" if personal else "project").folder
    app.answer({"path": folder}, folder)


@command("git", context_settings={"ignore_unknown_options": True, "allow_interspersed_args": False})
@_personal_option
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
def git(app: App, personal: bool, arguments: tuple[str, ...]) -> int:
    """Run git in the store.

    \b
    Example:
      gitmemo git log --grep "Operation: pin"
    """
    store = app.memories.workspace.store_for("global" if personal else "project")
    if not store.exists:
        raise GitmemoError("There is no store yet.", "Run `gitmemo init` or `gitmemo remember`.")
    scaffold.configure(store.git_folder)
    finished = subprocess.run(
        ["git", "-C", store.folder, *arguments],
        env=user_environment(),
        capture_output=app.wants_json,
        encoding="utf-8",
        errors="replace",
        check=False,
    )
    status = finished.returncode
    app.answer({"status": status, "stdout": finished.stdout, "stderr": finished.stderr}, "")
    return status


def _described(memory: Memory) -> Iterator[str]:
    fields = memory.to_json()
    del fields["text"], fields["rivals"]
    for name, value in fields.items():
        if value not in (None, (), False) or isinstance(value, float):
            yield f"{style(f'{one_line(name)}:'.ljust(14), 'dim')} {_value(value, 300)}"
    yield f"\n{memory.text}"
    for rival in memory.rivals:
        yield style(f"\nIn dispute with this version by {rival.author}:", "red")
        yield indented(rival.text)


def _logged(entry: "LogEntry") -> Iterator[str]:
    where = " (personal)" if entry.store == "personal" else ""
    when = entry.date[:16].replace("T", " ")
    yield f"{style(entry.commit[:8], 'yellow')} {when} {entry.author}{where}  {entry.subject}"
    for revision in entry.revisions:
        yield from _revised(revision)
    if entry.more:
        yield f"    and {plural(entry.more, 'more file')}"


def _revised(revision: "Revision") -> Iterator[str]:
    if revision.before is None or revision.after is None:
        yield f"    {revision.id} {'added' if revision.after else 'deleted'}"
    for name, (before, after) in revision.fields().items() if revision.after else ():
        if name == "text" and revision.before:
            yield f"    {revision.id} text:"
            yield from _changed_lines(before, after)
        elif revision.before:
            yield f"    {revision.id} {one_line(name)}: {_value(before)} -> {_value(after)}"
        else:
            yield f"    {revision.id} {one_line(name)}: {_value(after)}"


def _changed_lines(before: str, after: str) -> Iterator[str]:
    from difflib import unified_diff

    for line in list(unified_diff(before.split("\n"), after.split("\n"), n=0, lineterm=""))[2:]:
        if not line.startswith("@@"):
            yield "      " + style(f"{line[0]} {line[1:]}", "red" if line[0] == "-" else "green")


def _value(value: Any, width: int = 80) -> str:
    if isinstance(value, list | tuple):
        value = ", ".join(
            str(v["text"] if isinstance(v, dict) and "text" in v else v) for v in value
        )
    if isinstance(value, bool):
        return str(value).lower()
    return "none" if value in (None, "") else one_line(str(value), width)
