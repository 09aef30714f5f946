"""Filters choose commits, or memories by their fields and by conditions in mem0's JSON form."""

import operator
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from gitmemo.errors import InvalidError
from gitmemo.model import timestamps
from gitmemo.model.fields import MAX_NESTING
from gitmemo.model.memory import STATUSES, Memory
from gitmemo.model.text import one_line

FILTER_STATUSES = (*STATUSES, "expired")

_Predicate = Callable[[Memory], bool]

_MEM0_NAMES = {
    "user_id": "author",
    "agent_id": "source",
    "app_id": "project",
    "run_id": "session",
    "created_at": "created",
    "timestamp": "created",
    "updated_at": "updated",
    "expiration_date": "expires",
    "categories": "category",
    "keywords": "text",
    "keywords_search": "text",
    "memory_ids": "id",
}
_FIELDS = {name: name for name in Memory._fields if name != "extra"} | _MEM0_NAMES
_DATES = ("created", "updated", "expires")
_GROUPS: dict[str, Callable[[Any], bool]] = {"AND": all, "OR": any, "NOT": lambda r: not any(r)}
_TESTS: dict[str, Callable[[Any, Any], bool]] = {
    "eq": lambda value, wanted: wanted in ("*", value),
    "gt": operator.gt,
    "gte": operator.ge,
    "lt": operator.lt,
    "lte": operator.le,
    "contains": lambda value, wanted: str(wanted) in str(value),
    "icontains": lambda value, wanted: str(wanted).casefold() in str(value).casefold(),
}
_TESTS["in"] = _TESTS["eq"]
_NEGATIONS = {"ne": "eq", "nin": "in"}


class Filter(NamedTuple):
    """A Filter with nothing set chooses the active memories that are recalled here.

    A memory must pass every field that is set: it needs all the `tags`, and one of any other list.
    """

    types: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    scopes: tuple[str, ...] = ()
    author: str | None = None  # It is an email address, or the part before the @.
    pinned: bool | None = None
    everything: bool = False  # It adds retired and expired memories, and other branches'.
    branch: str | None = None  # The memory was made on it, whichever branch is checked out.
    paths: tuple[str, ...] = ()  # The memory is anchored to one of these files or folders.
    since: str | None = None  # The memory was created on or after this date, or age such as 7d.
    until: str | None = None  # The memory was created by then. A day counts to its end.
    statuses: tuple[str, ...] = ()  # Each is active, superseded, forgotten or expired.
    all_projects: bool = False
    where: Mapping[str, Any] | None = None  # It holds conditions, nested in AND, OR and NOT.
    ids: tuple[str, ...] | None = None
    as_of: str | None = None  # Memories are read as they were at this date or commit.
    unused: bool = False  # No agent on this machine was given it whole, opened it or cited it.


class LogFilter(NamedTuple):
    """A LogFilter chooses the commits that pass every field that is set."""

    author: str | None = None  # It is an email address, or the part before the @.
    by_agent: bool | None = None  # An agent made or proposed the change, or else a person did.
    operation: str | None = None
    since: str | None = None  # This and `until` are each a date, or an age such as 7d.
    until: str | None = None
    new: bool = False  # A teammate or an agent made it since you last caught up.


def predicate(where: Any, depth: int = 0) -> _Predicate:
    """Return a test for the conditions. A bad one raises at once, before any memory is tested."""
    if not isinstance(where, Mapping) or depth > MAX_NESTING:
        raise _bad(f"it must be JSON objects, nested at most {MAX_NESTING} deep")
    return _joined(all, [_clause(name, value, depth) for name, value in where.items()])


def mentions(where: Any, name: str, depth: int = 0) -> bool:
    """Return whether any condition is on the field `name`."""
    if not isinstance(where, Mapping) or depth > MAX_NESTING:
        return False
    members = (member for group in _GROUPS for member in _listed(where.get(group)))
    return name in where or any(mentions(member, name, depth + 1) for member in members)


def _clause(name: str, value: Any, depth: int) -> _Predicate:
    if name in _GROUPS:
        members = value if isinstance(value, list) else [value]
        return _joined(_GROUPS[name], [predicate(member, depth + 1) for member in members])
    if name == "metadata":
        if not isinstance(value, Mapping):
            raise _bad("metadata takes an object")
        return _joined(all, [_field(key, wanted) for key, wanted in value.items()])
    if name not in _FIELDS:
        raise _bad(f"there is no field '{one_line(name, 40)}'")
    is_search = name.startswith("keywords") and isinstance(value, str)
    return _field(_FIELDS[name], {"icontains": value} if is_search else value)


def _field(name: str, wanted: Any) -> _Predicate:
    tests = wanted if isinstance(wanted, Mapping) else {"eq": wanted}
    return _joined(all, [_comparison(name, test, operand) for test, operand in tests.items()])


def _comparison(name: str, test: str, operand: Any) -> _Predicate:
    compare = _TESTS.get(_NEGATIONS.get(test, test))
    if compare is None:
        raise _bad(f"there is no operator '{one_line(test, 40)}'")
    operands = _listed(operand)
    if name in _DATES:
        operands = [item if item == "*" else timestamps.parse(str(item)) for item in operands]

    def holds(memory: Memory) -> bool:
        values = _listed(_value(memory, name))
        pairs = (_alike(value, wanted) for value in values for wanted in operands)
        found = not values if operand is None else any(compare(*pair) for pair in pairs)
        return not found if test in _NEGATIONS else found

    return holds


def _value(memory: Memory, name: str) -> Any:
    if name == "project" and memory.project:
        # A project may be named with or without its host.
        return [memory.project, memory.project.partition("/")[2]]
    if name in Memory._fields:
        return getattr(memory, name)
    nested = memory.extra.get("metadata")
    return memory.extra.get(name, nested.get(name) if isinstance(nested, dict) else None)


def _alike(value: Any, wanted: Any) -> tuple[Any, Any]:
    """Return both as numbers or both as text, since a header keeps unknown fields as typed."""
    if isinstance(wanted, bool):
        return str(value).lower(), str(wanted).lower()
    try:
        if isinstance(wanted, int | float):
            return float(value), wanted
    except (TypeError, ValueError):
        return float("nan"), wanted
    return str(value), str(wanted)


def _listed(value: Any) -> list[Any]:
    if value is None:
        return []
    return list(value) if isinstance(value, list | tuple) else [value]


def _joined(combine: Callable[[Any], bool], predicates: list[_Predicate]) -> _Predicate:
    return lambda memory: combine(holds(memory) for holds in predicates)


def _bad(reason: str) -> InvalidError:
    example = '{"AND": [{"type": "decision"}, {"created_at": {"gte": "2027-01-01"}}]}'
    return InvalidError(f"Bad filter: {reason}.", f"For example: {example}")
