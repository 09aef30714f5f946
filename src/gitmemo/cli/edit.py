"""edit."""

import os
from typing import Any

import click

from gitmemo.cli.app import App, command
from gitmemo.cli.display import acknowledgement
from gitmemo.cli.options import field_options, given, read_text
from gitmemo.errors import GitmemoError, InvalidError
from gitmemo.model import memory_file, secrets
from gitmemo.model.fields import build
from gitmemo.model.memory import Memory
from gitmemo.store.edit import keep_unsaved


@command("edit")
@click.argument("reference", metavar="ID")
@click.option("--text", help="New text. With -, it is read from standard input.")
@field_options
@click.option("--untag", multiple=True, metavar="TAG", help="Remove a tag.")
@click.option("--unpath", multiple=True, metavar="PATH", help="Remove a path.")
def edit(
    app: App,
    reference: str,
    untag: tuple[str, ...],
    unpath: tuple[str, ...],
    allow_secret: bool,
    **options: Any,
) -> None:
    """Change a memory. With no option, open it in your editor.

    --tag and --path add to what is there. An empty value clears a field.

    \b
    Examples:
      gitmemo edit k3f9 --text "Auth runs on PostgreSQL 17"
      gitmemo edit k3f9 --scope personal --expires ""
    """
    memory = app.memories.get(reference)
    fields = given(options)
    if not (fields or untag or unpath or (allow_secret and _has_unmarked_secret(memory))):
        edited = _edit_in_editor(app, memory, allow_secret)
    else:
        if "text" in fields:
            fields["text"] = read_text(fields["text"])
        for name, typed in (("tags", untag), ("paths", unpath)):
            if typed or options[name]:
                added, removed = _items(name, options[name], memory), _items(name, typed, memory)
                fields[name] = [x for x in getattr(memory, name) + added if x not in removed]
        edited = app.memories.edit(memory.id, based_on=memory, allow_secret=allow_secret, **fields)
    app.answer(edited, acknowledgement("Unchanged" if edited == memory else "Edited", edited))


def _items(name: str, typed: tuple[str, ...], memory: Memory) -> tuple[str, ...]:
    """As the field would hold them: "a, b" is two tags."""
    return tuple(getattr(build({name: typed}, memory), name))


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
        return app.memories.edit(memory.id, based_on=memory, allow_secret=allow_secret, **changes)
    except GitmemoError as error:
        if content.strip():
            kept = keep_unsaved(app.memories.workspace, content.decode(errors="replace"))
            error.hint = f"{error.hint} Your version is kept in {kept}".lstrip()
        raise
