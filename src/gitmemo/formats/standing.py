"""Imported rules keep the order of their files, and are always on for as long as they fit."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

from gitmemo.formats.records import MARKDOWN, Record
from gitmemo.model.memory import TYPES, Memory
from gitmemo.model.paths import narrow_down
from gitmemo.model.text import clean, plural

_SOURCES = ("instructions", "cursor", "copilot", "cline")
# A context shows rules by importance. With steps this small, the last still outranks a pitfall.
_STEP, _MOST_STEPS = 0.0004, 100


class Room(NamedTuple):
    """A Room is what a context has for standing memories, and how it measures one of them."""

    size: int
    size_of: Callable[[Memory], int]


def is_rule(record: Record) -> bool:
    """Return whether the record is a rule from an instruction file."""
    if record.syntax != MARKDOWN or record.fields is None:
        return False
    return record.fields.get("type") == "rule" and record.fields.get("source") in _SOURCES


def fitted(
    records: Sequence[Record], room: Room, others: Sequence[Memory], blank: Memory
) -> list[Record]:
    """Return the records, with a convention for each rule that would overflow every context.

    `others` are standing already. `blank` has the fields that a new memory gets by itself.
    """
    always = {n: _memory(record, blank) for n, record in enumerate(records) if _is_always(record)}
    texts = {memory.text for memory in always.values()}
    left = room.size - sum(room.size_of(memory) for memory in others if memory.text not in texts)
    standing: set[str] = set()
    overflow: dict[str, list[int]] = {}
    for number in sorted(always, key=lambda number: not records[number].insists):
        memory, file = always[number], records[number].file
        if memory.text in standing:  # Two files often say the same.
            continue
        if file in overflow or room.size_of(memory) > left:
            overflow.setdefault(file, []).append(number)
        if file not in overflow or records[number].insists:
            standing.add(memory.text)
            left -= room.size_of(memory)
    result = list(records)
    for numbers in overflow.values():
        for number in numbers:
            if not result[number].insists:
                result[number] = result[number].with_fields(type="convention")
        first = result[numbers[0]]
        result[numbers[0]] = first._replace(warnings=(*first.warnings, _warning(first, numbers)))
    return _ordered(result)


def _is_always(record: Record) -> bool:
    return is_rule(record) and not narrow_down((record.fields or {}).get("paths", ()))


def _memory(record: Record, blank: Memory) -> Memory:
    fields = record.fields or {}
    headings = {name: str(fields.get(name, "")) for name in ("title", "description")}
    return blank._replace(
        text=clean(fields["text"]), title=headings["title"], description=headings["description"]
    )


def _warning(first: Record, numbers: list[int]) -> str:
    if first.insists:
        fate = "An agent gets a line for each, while there is room for that."
    else:
        fate = "Each is a convention, told only when it matches. Keep the file if all must hold."
    return f"From here on, a context has no room for {plural(len(numbers), 'rule')}. {fate}"


def _ordered(records: list[Record]) -> list[Record]:
    """Give each rule a little less importance than the one before it that has the same reach."""
    before = Counter[str]()
    for number, record in enumerate(records):
        if is_rule(record) and "importance" not in (record.fields or {}):
            group = "" if _is_always(record) else record.file
            importance = TYPES["rule"].importance - _STEP * min(before[group], _MOST_STEPS)
            records[number] = record.with_fields(importance=round(importance, 4))
            before[group] += 1
    return records
