"""These commands change memories: remember, edit, pin, unpin, forget, restore, undo and purge."""

import os
from typing import Any

import click

from gitmemo.cli import client
from gitmemo.cli.app import App, acknowledgement, summary
from gitmemo.cli.options import command, count_given, field_options, filter_options, given
from gitmemo.errors import GitmemoError, InvalidError, NotFoundError
from gitmemo.model import memory_file, secrets
from gitmemo.model.filters import Filter
from gitmemo.model.memory import Memory
from gitmemo.model.text import one_line, plural

_CANDIDATES = 5
_SHOWN = 10
_SUPERSEDES = click.option(
    "--supersedes", multiple=True, metavar="ID", help="A memory that it replaces."
)


@command("remember", for_agents=True)
@click.argument("text", nargs=-1, required=True)
@field_options
@click.option("--pin", "pinned", is_flag=True, help="Put it in every context, and protect it.")
@_SUPERSEDES
def remember(app: App, text: tuple[str, ...], **fields: Any) -> None:
    """Save a memory. With - as the text, it is read from standard input.

    \b
    Examples:
      gitmemo remember "Auth runs on PostgreSQL 16" --type decision --key auth.database
      gitmemo remember "Never edit generated clients" --type rule --path "src/gen/**"
      gitmemo remember "Run make check before a push" --command "git push*"
    """
    memory = app.memories.remember(app.text_from(" ".join(text)), **given(fields))
    _answer_saved(app, "Pinned" if fields["pinned"] else "Remembered", memory)


@command("related")
@click.argument("reference")
def related(app: App, reference: str) -> None:
    """`remember` asks this of a server. It is no command of its own."""
    _show_related(app, app.memories.get_just_saved(reference))


@command("edit", for_agents=True)
@click.argument("reference", metavar="ID")
@click.option("--text", help="New text. With -, it is read from standard input.")
@field_options
@click.option("--untag", multiple=True, metavar="TAG", help="Remove a tag.")
@click.option("--unpath", multiple=True, metavar="PATH", help="Remove a path.")
@click.option("--uncommand", multiple=True, metavar="PATTERN", help="Remove a command.")
@_SUPERSEDES
def edit(
    app: App,
    reference: str,
    untag: tuple[str, ...],
    unpath: tuple[str, ...],
    uncommand: tuple[str, ...],
    allow_secret: bool,
    **options: Any,
) -> None:
    """Change a memory. With no option, open it in your editor.

    --tag, --path and --command add to what is there. An empty value clears a field.

    \b
    Examples:
      gitmemo edit k3f9 --text "Auth runs on PostgreSQL 17"
      gitmemo edit k3f9 --scope personal --expires ""
    """
    memory = app.memories.get(reference)
    fields = given(options)
    is_removal = untag or unpath or uncommand
    if not (fields or is_removal or (allow_secret and _has_unmarked_secret(memory))):
        edited = _edit_in_editor(app, memory, allow_secret)
    else:
        if "text" in fields:
            fields["text"] = app.text_from(fields["text"])
        edited = app.memories.edit(
            memory.id,
            based_on=memory,
            allow_secret=allow_secret,
            add_tags=fields.pop("tags", ()),
            add_paths=fields.pop("paths", ()),
            add_commands=fields.pop("commands", ()),
            remove_tags=untag,
            remove_paths=unpath,
            remove_commands=uncommand,
            **fields,
        )
    app.answer(edited, acknowledgement("Unchanged" if edited == memory else "Edited", edited))


@command("pin", for_agents=True)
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
            app.text_from(" ".join(words)), allow_secret=allow_secret, **fields
        )
        _answer_saved(app, "Pinned", memory)
    elif given(options) or allow_secret:
        raise click.UsageError("Those options go with --new. To change a memory, use edit.")
    else:
        memory = app.memories.pin(_choose(app, " ".join(words), Filter()).id)
        app.answer(memory, acknowledgement("Pinned", memory))


@command("unpin", for_agents=True)
@click.argument("words", nargs=-1, required=True, metavar="ID|QUERY")
def unpin(app: App, words: tuple[str, ...]) -> None:
    """Make a pinned memory an ordinary one.

    \b
    Example:
      gitmemo unpin k3f9
    """
    memory = app.memories.unpin(_choose(app, " ".join(words), Filter(pinned=True)).id)
    app.answer(memory, acknowledgement("Unpinned", memory))


@command("forget", asks=True, for_agents=True)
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
    if count_given(words, all_matching, deleted) != 1:
        raise click.UsageError("Give one of: ids, a query, --all or --deleted.")
    if deleted:
        _settle_deletions(app, forget=True)
        return
    chosen = Filter(**filters)
    targets = _all_unpinned(app, chosen) if all_matching else _named(app, words, chosen)
    _answer_each(app, "Forgot", app.memories.forget(*targets, reason=reason))


@command("restore", for_agents=True)
@click.argument("references", nargs=-1, metavar="[ID...]")
@click.option("--deleted", is_flag=True, help="Put back the files that were deleted by hand.")
def restore(app: App, references: tuple[str, ...], deleted: bool) -> None:
    """Bring back forgotten or superseded memories.

    \b
    Example:
      gitmemo restore k3f9
    """
    if count_given(references, deleted) != 1:
        raise click.UsageError("Give ids or --deleted. `gitmemo list --all` shows the ids.")
    if deleted:
        _settle_deletions(app, forget=False)
        return
    _answer_each(app, "Restored", app.memories.restore(*references))


@command("undo", for_agents=True)
@click.argument("number", metavar="[N]", type=click.IntRange(1), default=1)
def undo(app: App, number: int) -> None:
    """Take back your own last N operations, as new commits.

    \b
    Example:
      gitmemo undo 2
    """
    subjects = app.memories.undo(number)
    app.answer({"undone": subjects}, (f"Undid {subject}" for subject in subjects))


@command("purge", asks=True)
@click.argument("reference", metavar="[ID]", required=False)
@click.option(
    "--secrets",
    "only_secrets",
    is_flag=True,
    help="Redact the secrets in all unpushed commits instead.",
)
def purge(app: App, reference: str | None, only_secrets: bool) -> None:
    """Erase a memory from all history, here and on the remote.

    To retire a memory and keep its history, use `forget`.

    \b
    Examples:
      gitmemo purge k3f9
      gitmemo purge --secrets
    """
    if count_given(only_secrets, reference) != 1:
        raise click.UsageError("Give one of ID and --secrets.")
    if not reference:
        app.confirm("Redact the secrets in your unpushed commits, for good?")
        redacted = app.memories.purge_secrets()
        app.answer({"redacted": redacted}, f"Redacted {plural(redacted, 'secret')}.")
        return
    plan = app.memories.plan_purge(reference)
    if app.is_interactive:  # An id alone is no way to tell that it is the right one.
        app.say(one_line(secrets.redact(app.memories.get(reference).text), 200))
    app.warn(plan.warning)
    confirm = app.confirm_sending if plan.changes_remote else app.confirm
    confirm("Purge it?")
    app.memories.purge(plan)
    done = "Redacted the secret in" if plan.only_secrets else "Purged"
    app.answer(plan, f"{done} {', '.join(plan.ids)}")


def _answer_saved(app: App, verb: str, memory: Memory) -> None:
    app.answer(memory, acknowledgement(verb, memory))
    # A running server has the model loaded, and JSON is for programs, which read no remarks.
    if not app.wants_json and client.run_on_server([related.name or "", memory.id]) is None:
        _show_related(app, memory)


def _show_related(app: App, memory: Memory) -> None:
    found = app.memories.recall.related(memory)
    if not found:
        return
    app.say("Closest memories:")
    for each in found:
        pin = "pinned, " if each.memory.pinned else ""
        app.say(f"  {each.memory.id}  {each.excerpt}  ({pin}{_origin(each.memory)})")
    if any(each.is_replaceable for each in found):
        app.say(f"If it replaces one: gitmemo edit {memory.id} --supersedes ID")
    for each in found:
        if each.is_likely_the_same and not each.is_replaceable:
            first = "unpin" if each.memory.pinned else "forget"
            app.say(f"If {each.memory.id} is out of date: gitmemo {first} {each.memory.id}")


def _origin(memory: Memory) -> str:
    date = (memory.updated or memory.created or "undated")[:10]
    return date if memory.scope == "project" else f"{memory.scope}, {date}"


def _has_unmarked_secret(memory: Memory) -> bool:
    found = secrets.fingerprints(memory_file.render(memory).decode())
    return not set(found) <= set(memory.allowed_secrets)


def _edit_in_editor(app: App, memory: Memory, allow_secret: bool) -> Memory:
    if not (app.is_interactive or os.environ.get("VISUAL") or os.environ.get("EDITOR")):
        raise GitmemoError("There is no terminal for an editor.", "Give --text or another option.")
    content = click.edit(memory_file.render(memory), extension=".md", require_save=False) or b""
    try:
        saved = memory_file.parse(memory.file, content, memory.scope, was=memory)
        if saved.id != memory.id:
            raise InvalidError("The id cannot change.")
        old, new = memory.to_json(), saved.to_json()
        changes: dict[str, Any] = {
            name: new.get(name) for name in old | new if old.get(name) != new.get(name)
        }
        extra = {name: changes.pop(name) for name in changes.keys() - Memory._fields}
        return app.memories.edit(
            memory.id, based_on=memory, allow_secret=allow_secret, extra=extra, **changes
        )
    except GitmemoError as error:
        if content.strip():
            kept = app.memories.keep_unsaved(content.decode(errors="replace"))
            error.hint = f"{error.hint} Your version is kept in {kept}".lstrip()
        raise


def _named(app: App, words: tuple[str, ...], chosen: Filter) -> list[Memory]:
    by_id = [app.memories.get_if_id(word) for word in words]
    if all(by_id):
        return list(filter(None, by_id))
    if any(
        memory and len(word) >= len(memory.id) for word, memory in zip(words, by_id, strict=True)
    ):
        return [app.memories.get(word) for word in words]  # They are ids, and one is mistyped.
    return [_choose(app, " ".join(words), chosen)]


def _choose(app: App, words: str, chosen: Filter) -> Memory:
    """Return the memory with that id, or the one that the user picks among those that match."""
    if memory := app.memories.get_if_id(words):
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
    app.take_notices()  # The answer covers them.
    verb = "Forgot" if forget else "Restored"
    app.answer({"deleted": settled}, f"{verb} {plural(settled)} deleted by hand.")
