"""The objects in a JSON file, each with its line."""

import json
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from gitmemo.errors import InvalidError
from gitmemo.exchange.records import Record

_LIST_NAMES = ("results", "memories", "entries")
_GAP = re.compile(r"[\s,]*")


def rows(text: str) -> Iterator[tuple[int, Any]]:
    """The items of a list, bare or under a well-known name, or else the one value."""
    try:
        document = json.loads(text)
    except json.JSONDecodeError as error:
        raise InvalidError(f"Invalid JSON: {error.msg}.", line=error.lineno) from None
    except (RecursionError, ValueError):
        raise InvalidError("Invalid JSON: it is nested too deeply or has a huge number.") from None
    opening, items = r"\[", document
    for name, value in document.items() if isinstance(document, dict) else ():
        if name.lower() in _LIST_NAMES and isinstance(value, list):
            opening, items = rf'"{name}"\s*:\s*\[', value
    if isinstance(items, list) and (found := re.search(opening, text)):
        yield from zip(_item_lines(text, found.end()), items, strict=False)
    else:
        yield 1, document


def read_rows(
    path: Path, text: str, read_row: Callable[[Path, int, dict[str, Any]], Record]
) -> Iterator[Record]:
    for line, row in rows(text):
        if isinstance(row, dict):
            yield read_row(path, line, row)
        else:
            yield Record(str(path), line, reason="It is not a JSON object.")


def _item_lines(text: str, position: int) -> Iterator[int]:
    decoder, line, counted = json.JSONDecoder(), 1, 0
    while True:
        position += len(gap[0]) if (gap := _GAP.match(text, position)) else 0
        line, counted = line + text.count("\n", counted, position), position
        yield line
        if not text.startswith("]", position):
            position = decoder.raw_decode(text, position)[1]
