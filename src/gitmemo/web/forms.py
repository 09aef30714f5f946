"""This module turns a memory into the fields of a form, and back."""

import json
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from gitmemo.errors import InvalidError
from gitmemo.model import fields
from gitmemo.model.memory import Memory, derived_id
from gitmemo.model.merge import merge_lines_preferring, merge_memory
from gitmemo.model.text import clean, printable

_ONE_LINE = (
    *("title", "description", "type", "scope", "key", "category", "branch"),
    *("confidence", "importance", "expires", "reason"),
)
_ONE_PER_LINE = ("paths", "commands")
_NAMES = (*_ONE_LINE, *_ONE_PER_LINE, "text", "tags", "pinned")


class Clash(NamedTuple):
    """A Clash is a field that someone else set to another value while the form was open."""

    field: str
    theirs: str
    yours: str


def values_of(memory: Memory) -> dict[str, str]:
    """Return the fields exactly as a browser sends them back if they are left alone."""
    values = {name: getattr(memory, name) for name in _ONE_LINE}
    values = {name: "" if value is None else str(value) for name, value in values.items()}
    values["tags"] = ", ".join(memory.tags)
    values = {name: value.replace("\n", " ") for name, value in values.items()}
    values |= {name: "\n".join(getattr(memory, name)) for name in _ONE_PER_LINE}
    values["text"] = memory.text
    values["pinned"] = "on" if memory.pinned else ""
    return {name: clean(printable(value)) for name, value in values.items()}


def submitted(form: Mapping[str, str], shown: Mapping[str, str]) -> dict[str, str]:
    """Return `shown` as the user left it. A box that is not ticked is not sent at all."""
    sent = {name: clean(form[name]) for name in _NAMES if name in form}
    return {**shown, "pinned": "", **sent}


def changes(values: Mapping[str, str], shown: Mapping[str, str]) -> dict[str, Any]:
    """Return the fields that the user changed, for `remember` or `edit`."""
    changed: dict[str, Any] = {n: value for n, value in values.items() if value != shown.get(n, "")}
    for name in changed.keys() & _ONE_PER_LINE:
        changed[name] = changed[name].splitlines()
    return changed


def fingerprint(shown: Sequence[object]) -> str:
    """Return a hash for a form to carry, so that a choice applies only to what the user saw."""
    return derived_id(repr(list(shown)))


def frozen(memory: Memory) -> str:
    """The form carries the memory as it was opened, which is the base of a merge."""
    return json.dumps(memory.to_json())


def thawed(text: str) -> Memory:
    try:
        return fields.build(dict(json.loads(text)), Memory("", ""))
    except (ValueError, TypeError):
        raise InvalidError("The form is incomplete.", "Open the memory again.") from None


def rebased(
    base: Memory, current: Memory, changed: Mapping[str, Any]
) -> tuple[dict[str, str], list[Clash]]:
    """Return the user's changes on top of `current`, and those that replace someone else's."""
    mine = fields.build(changed, base)
    merged = merge_memory(base, mine, current)
    old, yours, theirs = values_of(base), values_of(mine), values_of(current)
    mergeable = ["tags", *_ONE_PER_LINE]
    if set(merged.rivals) <= set(current.rivals):
        mergeable.append("text")
    else:
        yours["text"] = merge_lines_preferring(old["text"], yours["text"], theirs["text"])
    clashes = [
        Clash(name, theirs[name], yours[name])
        for name in changed
        if name not in mergeable and theirs[name] not in (old[name], yours[name])
    ]
    return values_of(merged) | {clash.field: clash.yours for clash in clashes}, clashes
