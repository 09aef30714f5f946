"""This module reads rows from mem0's platform, SDK or CLI, and its plugin's Markdown export."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from gitmemo.formats import loose_header
from gitmemo.formats.records import Record, carry_over, present, record, take
from gitmemo.model.memory import TYPES

_PIN = re.compile(r"\s*\[PINNED\][ \t\xa0]*", re.IGNORECASE)
_KEYS = "id|created_at|type|confidence|branch|files|categories"
# A memory's text may hold `---` lines too, so a block must start with two of mem0's own keys.
_BLOCK = re.compile(
    rf"^---[ \t]*\n\s*((?:(?:{_KEYS})[ \t]*:.*\n\s*){{2}}(?:\w+[ \t]*:.*\n\s*)*)(---[ \t]*$)?",
    re.MULTILINE | re.IGNORECASE,
)
_TYPES = {name: name for name in TYPES} | {
    "anti_pattern": "pitfall",
    "user_preference": "preference",
    "session_summary": "session_state",
    "health_check": "event",
}


def is_markdown_export(text: str) -> bool:
    block = _BLOCK.search(text, 0, 2000)
    return block is not None and all(
        key in block[1].lower() for key in ("created_at", "categories")
    )


def read_markdown(path: Path, text: str) -> Iterator[Record]:
    blocks = list(_BLOCK.finditer(text))
    line, counted = 1, 0
    ends = [block.start() for block in blocks[1:]] + [len(text)]
    for block, end in zip(blocks, ends, strict=False):
        line, counted = line + text.count("\n", counted, block.start()), block.start()
        if not block[2]:
            yield Record(str(path), line, reason="The header has no closing '---' line.")
            continue
        metadata = present(**loose_header.read_fields(block[1].split("\n")))
        row = {name: take(metadata, name) for name in ("id", "created_at", "categories")}
        yield read_row(
            path, line, row | {"memory": text[block.end() : end].rstrip(), "metadata": metadata}
        )


def read_row(path: Path, line: int, row: dict[str, Any]) -> Record:
    text = take(row, "memory", "text", "content")
    if isinstance(text, str) and (prefix := _PIN.match(text)):
        text, pinned = text[prefix.end() :], True
    else:
        pinned = None
    found = take(row, "metadata") or {}
    metadata = found if isinstance(found, dict) else {"value": found}
    kind = str(take(metadata, "type") or "").strip().lower()
    categories = _listed(take(row, "categories"))
    successor = take(row, "replaced_by")
    fields = present(
        text=text,
        type=_TYPES.get(kind),
        pinned=pinned or take(metadata, "pinned"),
        category=categories[0] if categories else None,
        tags=categories + _listed(take(metadata, "tags")),
        paths=_listed(take(metadata, "files")),
        confidence=take(metadata, "confidence"),
        branch=take(metadata, "branch"),
        author=take(row, "user_id", "actor_id"),
        expires=take(row, "expiration_date"),
        status="superseded" if successor else None,
        original_id=take(row, "id"),
        original_superseded_by=successor,
        original_type=kind if kind not in TYPES else None,
        metadata=metadata,
    )
    others = {name: value for name, value in row.items() if value is not None}
    return record(path, line, carry_over(others) | fields | {"scope": "personal", "source": "mem0"})


def _listed(value: Any) -> list[Any]:
    if isinstance(value, str):
        return [item.strip() for item in value.split(",") if item.strip()]
    if value is None:
        return []
    return value if isinstance(value, list) else [value]
