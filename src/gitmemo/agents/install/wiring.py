"""The parts that the hosts' set-ups are made of."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from gitmemo.agents.install.entries import Entry, Hooks
from gitmemo.agents.install.files import File, OwnFile, SettingsFile
from gitmemo.agents.install.json_document import Dialect, JsonDocument
from gitmemo.agents.install.place import Place, hook_command_pattern
from gitmemo.shipped import shipped_path

# The other tools could change what the whole team is told, so the host asks first.
PRE_APPROVED = ("memory_save", "memory_search", "memory_read", "memory_list", "memory_status")
HOOK_SECONDS = 10


@dataclass(frozen=True)
class Wiring:
    files: Sequence[File]  # the first tells whether the host is wired
    next_steps: Sequence[str] = ()  # what only the user can do


def json_file(
    path: Path, *entries: Entry, dialect: Dialect = "strict", blank: str = "{}\n"
) -> SettingsFile:
    """A file is read as strictly as its host reads it: hosts skip a broken one in silence."""
    return SettingsFile(path, partial(JsonDocument, dialect=dialect), entries, blank)


def hook_groups(
    place: Place,
    host: str,
    tools_by_event: Mapping[str, str],
    timeouts: Mapping[str, int] | None = None,
) -> Hooks:
    """Hooks in Claude Code's shape, which most hosts adopted. No tools means every event."""
    handler = {"type": "command", "command": place.hook_command(host)}
    groups = {
        event: {
            **({"matcher": tools} if tools else {}),
            "hooks": [{**handler, "timeout": (timeouts or {}).get(event, HOOK_SECONDS)}],
        }
        for event, tools in tools_by_event.items()
    }
    return Hooks(groups, hook_command_pattern(host))


def shipped_skills() -> Iterator[tuple[str, str]]:
    """Each skill's name and text."""
    for path in sorted(Path(shipped_path("templates/skills")).glob("*/SKILL.md")):
        yield path.parent.name, path.read_text(encoding="utf-8")


def skills(folder: Path) -> list[OwnFile]:
    return [OwnFile(folder / "skills" / name / "SKILL.md", text) for name, text in shipped_skills()]
