"""pin, unpin, forget, restore and undo."""

from typing import Any

import click

from gitmemo.cli.app import App, command
from gitmemo.cli.display import acknowledgement, summary
from gitmemo.cli.filters import filter_from, filter_options
from gitmemo.cli.options import field_options, given, read_text
from gitmemo.errors import GitmemoError, NotFoundError
from gitmemo.model.filters import Filter
from gitmemo.model.memory import Memory
from gitmemo.model.text import one_line, plural

_CANDIDATES = 5
_SHOWN = 10


@command("pin")
@click.argument("words", nargs=-1, required=True, metavar="ID|QUERY")
@click.option("--new", is_flag=True, help="Save the words verbatim as a new, pinned decision.")
@field_options
def pin(app: App, words: tuple[str, ...], new: bool, allow_secret: bool, **options: Any) -> None:
    """Put a memory in every context, and keep it from being retired.

    \b
    Examples:
      gitmemo pin k3f9
      gitmemo pin --new "All times are stored in UTC"
    """
    if new:
        fields: dict[str, Any] = {"type": "decision", "pinned": True} | given(options)
        memory = app.memories.remember(
            read_text(" ".join(words)), allow_secret=allow_secret, **fields
        )
    elif given(options):
        raise click.UsageError("Those options go with --new. To change a memory, use edit.")
    else:
        memory = app.memories.pin(_choose(app, " ".join(words), Filter()).id)
    app.answer(memory, acknowledgement("Pinned", memory))


@command("unpin")
@click.argument("words", nargs=-1, required=True, metavar="ID|QUERY")
def unpin(app: App, words: tuple[str, ...]) -> None:
    """Make a pinned memory an ordinary one.

    \b
    Example:
      gitmemo unpin k3f9
    """
    memory = app.memories.unpin(_choose(app, " ".join(words), Filter(pinned=True)).id)
    app.answer(memory, acknowledgement("Unpinned", memory))


@command("forget", asks=True)
@click.argument("words", nargs=-1, metavar="[ID...|QUERY]")
@click.option(
    "--all", "all_matching", is_flag=True, help="Every unpinned one that the filters choose."
)
@click.option("--deleted", is_flag=True, help="Confirm that many files were deleted by hand.")
@click.option("--reason", help="Why, for the record.")
@filter_options
def forget(
    app: App,
    words: tuple[str, ...],
    all_matching: bool,
    deleted: bool,
    reason: str | None,
    **filters: Any,
) -> None:
    """Retire memories. `restore` brings them back; only `purge` erases.

    \b
    Examples:
      gitmemo forget k3f9 p7qa
      gitmemo forget --all --type task --yes
    """
    if bool(words) + all_matching + deleted != 1:
        raise click.UsageError("Give one of: ids, a query, --all or --deleted.")
    if deleted:
        return _settle_deletions(app, forget=True)
    chosen = filter_from(filters)
    targets = _all_unpinned(app, chosen) if all_matching else _named(app, words, chosen)
    _answer_each(app, "Forgot", app.memories.forget(*targets, reason=reason))


@command("restore")
@click.argument("references", nargs=-1, metavar="[ID...]")
@click.option("--deleted", is_flag=True, help="Put back the files that were deleted by hand.")
def restore(app: App, references: tuple[str, ...], deleted: bool) -> None:
    """Bring back forgotten or superseded memories.

    \b
    Example:
      gitmemo restore k3f9
    """
    if bool(references) == deleted:
        raise click.UsageError("Give ids or --deleted. `gitmemo list --all` shows the ids.")
    if deleted:
        return _settle_deletions(app, forget=False)
    _answer_each(app, "Restored", app.memories.restore(*references))


@command("undo")
@click.argument("number", metavar="[N]", type=click.IntRange(1), default=1)
def undo(app: App, number: int) -> None:
    """Take back your own last N operations, as new commits.

    \b
    Example:
      gitmemo undo 2
    """
    subjects = app.memories.undo(number)
    app.answer({"undone": subjects}, (f"Undid {subject}" for subject in subjects))


def _named(app: App, words: tuple[str, ...], chosen: Filter) -> list[Memory]:
    by_id = [app.memories.workspace.find_unless_word(word) for word in words]
    if all(by_id):
        return list(filter(None, by_id))
    if any(
        memory and len(word) >= len(memory.id) for word, memory in zip(words, by_id, strict=True)
    ):
        return [app.memories.get(word) for word in words]  # Ids, and one is mistyped.
    return [_choose(app, " ".join(words), chosen)]


def _choose(app: App, words: str, chosen: Filter) -> Memory:
    """The memory with that id, or the one that the user picks among those that match."""
    if memory := app.memories.workspace.find_unless_word(words):
        return memory
    candidates = [hit.memory for hit in app.memories.search(words, _CANDIDATES, chosen)]
    if not candidates or not words.strip():
        raise NotFoundError(
            f"No memory has the id or the words '{one_line(words)}'.",
            "`gitmemo list` shows them all, and `gitmemo pin --new` pins new text.",
        )
    if not app.is_interactive:
        app.answer(candidates, map(summary, candidates))
        raise GitmemoError("Nothing was changed: that is a query.", "Run it again with an id.")
    for number, candidate in enumerate(candidates, 1):
        app.say(f"{number}. {summary(candidate)}")
    choice: int = click.prompt("Which one", type=click.IntRange(1, len(candidates)), err=True)
    return candidates[choice - 1]


def _all_unpinned(app: App, chosen: Filter) -> list[Memory]:
    matching = app.memories.list(chosen)
    targets = [memory for memory in matching if not memory.pinned]
    if len(targets) < len(matching):
        app.say(f"Leaving {plural(len(matching) - len(targets), 'pinned memory')} alone.")
    if targets and not app.says_yes:
        app.say("\n".join(map(summary, targets[:_SHOWN])))
        app.confirm(f"Forget {plural(len(targets))}?")
    return targets


def _answer_each(app: App, verb: str, memories: list[Memory]) -> None:
    is_few = 0 < len(memories) <= _SHOWN
    lines = (acknowledgement(verb, memory) for memory in memories)
    app.answer(memories, lines if is_few else f"{verb} {plural(len(memories))}.")


def _settle_deletions(app: App, forget: bool) -> None:
    settled = app.memories.settle_deletions(forget)
    app.show_notices(already_shown=True)
    verb = "Forgot" if forget else "Restored"
    app.answer({"deleted": settled}, f"{verb} {plural(settled)} deleted by hand.")
