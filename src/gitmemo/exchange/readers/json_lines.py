"""gitmemo's own JSON Lines. Each line stands alone, so a broken one costs no other."""

import codecs
import json
from collections.abc import Iterator
from pathlib import Path

from gitmemo.exchange.records import Record

SUFFIXES = (".jsonl", ".ndjson")


def is_one(path: Path) -> bool:
    """False also for a file of that name which holds one JSON array."""
    if path.suffix.lower() not in SUFFIXES or not path.is_file():
        return False
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        start = file.read(200).lstrip()
    return "\0" not in start and not (start.startswith("[") and start[1:].lstrip().startswith("{"))


def read(path: Path) -> Iterator[Record]:
    file = str(path)
    for number, line in enumerate(path.read_bytes().removeprefix(codecs.BOM_UTF8).splitlines(), 1):
        if line.strip():
            yield _record(file, number, line)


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
        from gitmemo.exchange.readers import mem0

        return mem0.read_row(Path(file), number, row)
    return Record(file, number, row)
