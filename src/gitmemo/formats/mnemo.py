"""This module reads dsh-mnemo's memory.json."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

from gitmemo.environment import environ
from gitmemo.formats.records import Record, carry_over, present, record, take
from gitmemo.model.text import one_line


def default_file() -> Path:
    home = Path(environ().get("DSH_HOME") or Path.home() / ".dsh")
    return Path(environ().get("DSH_MNEMO_DIR") or home / "mnemo") / "memory.json"


def read_entry(path: Path, line: int, entry: dict[str, Any], projects: Collection[str]) -> Record:
    """`projects` are the lower-case folder names that mean this project."""
    if str(take(entry, "source")).lower() == "seed":
        return Record(str(path), line, reason="It is a sample that dsh-mnemo planted.")
    scope, _, owner = str(take(entry, "scope") or "global").strip().partition(":")
    scope = scope.lower()
    if scope not in ("global", "project", "session"):
        reason = f"Its scope '{one_line(scope, 40)}' is not global, project:NAME or session:ID."
        return Record(str(path), line, reason=reason)
    if scope == "project" and owner and owner.lower() not in projects:
        reason = f"It belongs to the project in '{one_line(owner)}'. Import it from that folder."
        return Record(str(path), line, reason=reason)
    kind = str(take(entry, "kind") or "fact").strip().lower()
    successor, deleted = take(entry, "supersededby"), take(entry, "deletedat")
    status = "superseded" if successor else None
    fields = present(
        text=take(entry, "text"),
        type="preference" if kind == "pref" else kind,
        scope=scope if scope == "global" or (scope == "session" and owner) else "personal",
        session=owner if scope == "session" else None,
        key=take(entry, "factkey"),
        status="forgotten" if deleted else status,
        reason="deleted in dsh-mnemo" if deleted else None,
        deletedAt=deleted,
        original_id=take(entry, "id"),
        original_superseded_by=None if deleted else successor,
        source="dsh-mnemo",
    )
    return record(path, line, carry_over(entry) | fields)
