"""A mirror is a team memory written as a note in Claude Code's folder and a line of MEMORY.md."""

import re
from collections.abc import Mapping
from typing import Any

from gitmemo.formats import claude_folder
from gitmemo.formats.claude import KINDS, metadata
from gitmemo.formats.markdown import inert
from gitmemo.model.markup import as_visible, opening, visible
from gitmemo.model.memory import Memory, derived_id
from gitmemo.model.memory_file import new_path, to_yaml
from gitmemo.model.text import clean, one_line
from gitmemo.model.wording import credit_of

MAX_BYTES = 40_000
MAX_FILES = 200
# This much is left for the notes that Claude Code adds before the next run. Only a pin may use it.
_SPARE_LINES, _SPARE_LENGTH = 20, 3000
_SUMMARY_LENGTH = 100
_KINDS = {ours: theirs for theirs, ours in KINDS.items()} | dict.fromkeys(
    ("rule", "pitfall"), "feedback"
)


def name_for(memory: Memory) -> str:
    return "team-" + new_path(as_visible(memory)).rpartition("/")[2]


def mirrored_id(name: str, fields: dict[str, Any]) -> str | None:
    """Return the id that a note mirrors, if any. A copy under another name is the user's own."""
    memory_id = str(metadata(fields).get("gitmemo"))
    return memory_id if name.startswith("team-") and name.endswith(f"-{memory_id}.md") else None


def editable(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {name: fields.get(name) for name in ("text", "description")}


def is_untouched(fields: dict[str, Any]) -> bool:
    """Compare a mirror with its own checksum, so that lost or stale state cannot fake an edit."""
    return metadata(fields).get("gitmemo_check") == _check(**editable(fields))


def render(name: str, team: Memory, shown: Memory) -> bytes:
    """Return the mirror's file. `shown` is the team's memory, or the user's amendment of it."""
    text, description = visible(shown.text), opening(shown.description or shown.text, 200)
    details = {
        "type": _KINDS.get(team.type, "project"),
        "origin": _origin(team, shown),
        "gitmemo": team.id,
        "gitmemo_check": _check(clean(text), description),
    }
    header = f"name: {name.removesuffix('.md')}\ndescription: {to_yaml(description)}\nmetadata:\n"
    header += "".join(f"  {key}: {to_yaml(value)}\n" for key, value in details.items())
    return f"---\n{header}---\n\n{text}\n".encode()


def pointer(name: str, team: Memory, shown: Memory) -> str:
    summary = _plain(shown.text, _SUMMARY_LENGTH)
    hook = f"{_plain(shown.description or shown.text, _SUMMARY_LENGTH)} " if shown.title else ""
    title = _plain(shown.title, 60) if shown.title else summary
    return f"- [{title}]({name}) — {hook}({inert(_origin(team, shown))}) {team.citation}"


def is_whole_in(line: str, memory: Memory) -> bool:
    return len(memory.text) <= _SUMMARY_LENGTH and _plain(memory.text, _SUMMARY_LENGTH) in line


class Budget:
    """A Budget is what the user's own notes and lines leave of Claude Code's limits."""

    def __init__(self, own: claude_folder.Index, files: int) -> None:
        lines, self._length = own.room()
        self._lines = min(lines, MAX_FILES - files)

    def take(self, line: str, pinned: bool) -> bool:
        lines, length = self._lines - 1, self._length - claude_folder.length(line)
        if pinned:
            fits = lines >= 0 and length >= 0
        else:
            fits = lines >= _SPARE_LINES and length >= _SPARE_LENGTH
        if fits:
            self._lines, self._length = lines, length
        return fits


def _origin(team: Memory, shown: Memory) -> str:
    kind = f"{'pinned ' if team.pinned else ''}team {team.type}"
    details = [
        f"{kind} by {credit_of(team)}" if credit_of(team) else kind,
        f"for {one_line(' '.join(team.paths), 60)}" if team.paths else "",
        "in dispute" if team.rivals else "",
        "with your own edit" if shown.id != team.id else "",
    ]
    return ", ".join(filter(None, details))


def _plain(text: str, width: int) -> str:
    return inert(re.sub(r"[\[\]\\]", r"\\\g<0>", opening(text, width)))


def _check(text: object, description: object) -> str:
    return "v" + derived_id(f"{text}\0{description}")
