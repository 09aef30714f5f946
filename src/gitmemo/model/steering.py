"""A memory that steers reaches an agent whatever its task, so a person is told of each change."""

from gitmemo.model.memory import Memory, derived_id

_PIN, _OTHER = "pin:", "other:"


def steering_mark(memory: Memory | None) -> str | None:
    """Return a mark that changes with all that an agent is told, or None if it does not steer.

    A withheld memory has the mark that it would have in the team's store.
    """
    if memory is None or not memory.is_active or not memory.steers:
        return None
    scope = (memory.proposed_scope if memory.is_withheld else None) or memory.scope
    told = (
        sorted({memory.text, *(rival.text for rival in memory.rivals)}),
        (memory.title, memory.description, memory.type, memory.paths, memory.expires),
        (scope, memory.branch if scope == "branch" else None),
    )
    return (_PIN if memory.pinned else _OTHER) + derived_id(repr((*told, *memory.commands)))


def is_pin(mark: str | None) -> bool:
    return mark is not None and mark.startswith(_PIN)
