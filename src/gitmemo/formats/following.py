"""A file may keep a text and change what it says about it, such as a rule's globs or a status.

The memory then follows, unless a person has changed those fields since it was imported.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from gitmemo.code.outline import digest
from gitmemo.formats import decisions
from gitmemo.model.fields import build
from gitmemo.model.memory import IMPORTED_AS, Memory
from gitmemo.model.twins import combined

FIELD = IMPORTED_AS  # It is a fingerprint of the followed fields, as they were imported.

_FOLLOWED = ("type", "title", "description", "paths", "importance")
_BLANK = Memory("", "")


def mark_of_fields(fields: Mapping[str, Any]) -> str:
    return _mark(build({name: fields[name] for name in _FOLLOWED if name in fields}, _BLANK))


def followed(
    memory: Memory, before: Memory, drafts: Sequence[Memory], only_widens: bool
) -> tuple[Memory, str]:
    """Return the memory as its drafts have it, and a warning if a person's change prevents that.

    `before` is the memory as this import found it. With `only_widens`, files that are not among
    the drafts have its text too, and it keeps the reach that they gave it.
    """
    first, warning = drafts[0], ""
    if _has_new_status(before, first):
        if memory.pinned and not first.is_active:
            warning = f"{memory.id} is pinned, so it stays active."
        memory = _with_status(memory, first)
    said = combined(before, drafts) if only_widens else combined(first, drafts[1:])
    mark = _mark(said)
    if not _is_edited(before):
        memory = memory._replace(**{name: getattr(said, name) for name in _FOLLOWED})
    elif mark not in (before.extra.get(FIELD), _mark(before)):
        warning = warning or f"{memory.id} was edited, so it keeps its type, title and paths."
    elif only_widens:
        return memory, warning
    if memory == before and not warning:
        return memory, ""
    return memory._replace(extra={**memory.extra, FIELD: mark}), warning


def with_status_of(memory: Memory, draft: Memory) -> Memory:
    return memory._replace(status=draft.status, superseded_by=None, reason=draft.reason)


def lacks_successor(memory: Memory) -> bool:
    is_by_record = (memory.reason or "").startswith(decisions.REASON)
    return is_by_record and memory.status == "superseded" and memory.superseded_by is None


def _has_new_status(memory: Memory, draft: Memory) -> bool:
    """An import that left no mark read neither the status nor the date of a decision record."""
    if (draft.type, draft.source) != ("decision", "notes"):
        return False
    is_new = memory.extra.get(decisions.STATUS) != draft.extra.get(decisions.STATUS)
    return is_new or FIELD not in memory.extra


def _with_status(memory: Memory, draft: Memory) -> Memory:
    extra = {name: value for name, value in memory.extra.items() if name != decisions.STATUS}
    if decisions.STATUS in draft.extra:
        extra[decisions.STATUS] = draft.extra[decisions.STATUS]
    memory = memory._replace(extra=extra, created=draft.created)
    if memory.text == draft.text:
        memory = memory._replace(updated=draft.updated)
    # What a person has pinned or retired stays so.
    is_records_to_say = memory.is_active or (memory.reason or "").startswith(decisions.REASON)
    return with_status_of(memory, draft) if is_records_to_say and not memory.pinned else memory


def _is_edited(memory: Memory) -> bool:
    if FIELD in memory.extra:
        return str(memory.extra[FIELD]) != _mark(memory)
    return memory.updated != memory.created  # An earlier version of gitmemo left no mark.


def _mark(memory: Memory) -> str:
    return digest(repr([getattr(memory, name) for name in _FOLLOWED]))
