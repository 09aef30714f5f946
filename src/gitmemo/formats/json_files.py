"""JSON and JSON Lines are read object by object, so that a broken line costs no other."""

import codecs
import json
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from gitmemo.errors import InvalidError
from gitmemo.formats.records import Record

JSON_LINES_SUFFIXES = (".jsonl", ".ndjson")

_LIST_NAMES = ("results", "memories", "entries")
_GAP = re.compile(r"[\s,]*")


def is_json_lines(path: Path) -> bool:
    """Return whether the file is named as JSON Lines and does not hold one JSON array instead."""
    if path.suffix.lower() not in JSON_LINES_SUFFIXES or not path.is_file():
        return False
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        start = file.read(200).lstrip()
    return "\0" not in start and not (start.startswith("[") and start[1:].lstrip().startswith("{"))


def read_json_lines(path: Path) -> Iterator[Record]:
    file = str(path)
    for number, line in enumerate(path.read_bytes().removeprefix(codecs.BOM_UTF8).splitlines(), 1):
        if line.strip():
            yield _record(file, number, line)


def read_rows(
    path: Path, text: str, read_row: Callable[[Path, int, dict[str, Any]], Record]
) -> Iterator[Record]:
    for line, row in _rows(text):
        if isinstance(row, dict):
            yield read_row(path, line, row)
        else:
            yield Record(str(path), line, reason="It is not a JSON object.")


def _record(file: str, number: int, line: bytes) -> Record:
    try:
        row = json.loads(line.decode())
    except UnicodeDecodeError:
        return Record(file, number, reason="It is not UTF-8 text. Save it as UTF-8.")
    except (ValueError, RecursionError) as error:
        cause = getattr(error, "msg", "it is nested too deeply or has a huge number")
        return Record(file, number, reason=f"Invalid JSON: {cause}.")
    if not isinstance(row, dict):
        return Record(file, number, reason="It is not a JSON object.")
    if "text" not in row and "memory" in row:
        from gitmemo.formats import mem0

        return mem0.read_row(Path(file), number, row)
    return Record(file, number, row)


def _rows(text: str) -> Iterator[tuple[int, Any]]:
    """Yield each item of a list, bare or under a known name, or the one value, with its line."""
    try:
        document = json.loads(text)
    except json.JSONDecodeError as error:
        raise InvalidError(f"Invalid JSON: {error.msg}.", line=error.lineno) from None
    except (RecursionError, ValueError):
        raise InvalidError("Invalid JSON: it is nested too deeply or has a huge number.") from None
    opening, items = r"\[", document
    if isinstance(document, dict):
        for name, value in document.items():
            if name.lower() in _LIST_NAMES and isinstance(value, list):
                opening, items = rf'"{name}"\s*:\s*\[', value
    if isinstance(items, list) and (found := re.search(opening, text)):
        yield from zip(_item_lines(text, found.end()), items, strict=False)
    else:
        yield 1, document


def _item_lines(text: str, position: int) -> Iterator[int]:
    decoder, line, counted = json.JSONDecoder(), 1, 0
    while True:
        if gap := _GAP.match(text, position):
            position = gap.end()
        line, counted = line + text.count("\n", counted, position), position
        yield line
        if not text.startswith("]", position):
            position = decoder.raw_decode(text, position)[1]
