"""This module knows where agents keep their instructions, and when each agent applies them."""

import re
from pathlib import Path
from typing import Any, NamedTuple

import bracex

from gitmemo.errors import InvalidError
from gitmemo.formats.records import take
from gitmemo.model.paths import is_pattern, plain

# A checkout, or a package in it, keeps its instructions at these paths.
PLACES = (
    *("CLAUDE.md", "CLAUDE.local.md", ".claude/CLAUDE.md", ".claude/rules", "AGENTS.md"),
    *("AGENTS.override.md", "GEMINI.md", ".cursorrules", ".cursor/rules"),
    *(".github/copilot-instructions.md", ".github/instructions", ".clinerules", "memory-bank"),
)
FOLDER_WIDE = ("claude.md", "claude.local.md", "agents.md", "agents.override.md", "gemini.md")
MEMORY_BANK_TYPES = {
    "projectbrief.md": "fact",
    "productcontext.md": "fact",
    "techcontext.md": "fact",
    "systempatterns.md": "convention",
    "activecontext.md": "task",
}
_PLACE = re.compile(rf"(?:^|/)({'|'.join(map(re.escape, PLACES))})(?:/|$)")
_ON_DEMAND = re.compile(
    r"(?:^|/)\.(?!github/workflows)\w+/"
    r"(?:skills|commands?|agents?|prompts|chatmodes|workflows|hooks)(?:/|$)"
    r"|(?:^|/)SKILL\.md$"
)
_MAX_PATTERNS = 1000
_MAX_GLOBS_LENGTH = 10_000


class Reach(NamedTuple):
    """A Reach says when an agent gets a file's instructions. With no paths, a rule is always on."""

    type: str
    paths: list[str]
    is_explicit: bool = False  # Its header says `alwaysApply`.
    is_manual: bool = False  # Its agent gets it only when a person asks for it.


def kind_of(path: Path) -> str | None:
    """Return whose instructions the file holds, if it holds any."""
    name, full_path = path.name.lower(), path.as_posix().lower()
    if name in FOLDER_WIDE or "/.claude/rules/" in full_path:
        return "instructions"
    if name.endswith((".mdc", ".cursorrules")) or "/.cursor/rules/" in full_path:
        return "cursor"
    if name.endswith((".instructions.md", "copilot-instructions.md")):
        return "copilot"
    in_bank = "/memory-bank/" in full_path or name in MEMORY_BANK_TYPES
    is_progress = name == "progress.md" and path.with_name("activeContext.md").exists()
    return "cline" if in_bank or is_progress or "/.clinerules" in full_path else None


def place_of(name: str) -> str | None:
    """Return the file or folder of rules that a path from a checkout's root is, or lies in."""
    found = _PLACE.search(name)
    return name[: found.end(1)] if found else None


def is_on_demand(name: str) -> bool:
    """Return whether a path belongs to a skill, command, workflow or hook, which is no rule."""
    return _ON_DEMAND.search(name) is not None


def is_in_place(path: Path, root: Path) -> bool:
    """Return whether an agent would look at it. A page such as docs/agents.md only has the name."""
    if path.parent == root or not path.is_relative_to(root) or kind_of(path) == "cline":
        return True
    return place_of(path.relative_to(root).as_posix()) is not None


def of(path: Path, header: dict[str, Any], root: Path) -> Reach:
    """Return a file's reach, and take the fields that decide it out of its header."""
    kind, name, folder = kind_of(path), path.name.lower(), _own_folder(path, root)
    manual = Reach("reference", [], is_manual=True)
    if is_on_demand(path.as_posix().removeprefix(root.as_posix())):
        return manual
    own_files = [folder if is_pattern(folder) else f"{folder}/**"] if folder else []
    if str(take(header, "alwaysapply")).lower() in ("true", "yes"):
        return Reach("rule", own_files, is_explicit=True)  # Cursor then ignores its globs.
    if kind == "cline" and header.get("paths") == []:
        return manual  # That is how Cline switches a rule off.
    globs = [_within(folder, glob) for glob in _patterns(take(header, "globs", "applyto", "paths"))]
    if kind == "cline" and ".clinerules" not in path.parts:
        banks_type = "task" if name == "progress.md" else MEMORY_BANK_TYPES.get(name, "fact")
        return Reach(banks_type, globs)
    if globs and all(glob.startswith("!") for glob in globs):
        globs = [*(own_files or ["**"]), *globs]  # It holds wherever it is not left out.
    if globs:
        return Reach("rule", globs)
    is_opt_in = kind == "cursor" and not name.endswith(".cursorrules")
    if is_opt_in or name.endswith(".instructions.md"):
        # Given a description, the agent decides by that, much as gitmemo recalls a convention.
        return Reach("convention", []) if take(dict(header), "description") else manual
    return Reach("rule" if is_in_place(path, root) else "convention", own_files)


def _own_folder(path: Path, root: Path) -> str:
    """Return the subfolder that the file speaks for: web, for web/.cursor/rules/style.mdc."""
    if not path.is_relative_to(root):
        return ""
    name = path.relative_to(root).as_posix()
    if place := _PLACE.search(name):
        return "" if place[1] == "memory-bank" else name[: place.start()]
    return name.rpartition("/")[0] if path.name.lower() in FOLDER_WIDE else ""


def _within(folder: str, glob: str) -> str:
    """Return a package's pattern as one from the checkout's root. People write either kind."""
    sign = "!" if glob.startswith("!") else ""
    pattern = glob.removeprefix("!")
    if not folder or plain(pattern).startswith(f"{folder}/"):
        return glob
    if "/" not in pattern.rstrip("/") and pattern != "**":
        pattern = f"**/{pattern}"
    return f"{sign}{folder}/{plain(pattern)}"


def _patterns(value: Any) -> list[str]:
    if isinstance(value, str) and value.startswith("[") and value.endswith("]"):
        value = value[1:-1]  # YAML refuses a list of unquoted globs.
    # YAML reads {a.py,b.py} as a mapping.
    items = value if isinstance(value, list | dict) else [value or ""]
    listed = ",".join(part.strip() for item in items for part in str(item).split(","))
    if len(listed) > _MAX_GLOBS_LENGTH:
        raise InvalidError(f"Its globs are over the limit of {_MAX_GLOBS_LENGTH:,} characters.")
    if listed.count("{") != listed.count("}"):
        raise InvalidError("The braces in its globs do not pair up.")
    try:
        # In braces of its own, a list is split at just those commas that are in no other braces.
        globs = bracex.expand(f"{{{listed},}}", keep_escapes=True, limit=_MAX_PATTERNS + 1)
    except (bracex.ExpansionLimitException, RecursionError):
        raise InvalidError(f"Its globs stand for over {_MAX_PATTERNS:,} patterns.") from None
    return [pattern for glob in globs if (pattern := glob.strip(" \"'"))]
