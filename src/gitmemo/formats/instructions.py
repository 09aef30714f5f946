"""This module reads instruction files, and makes a memory of each section.

Those are CLAUDE.md, AGENTS.md, and the like from Cursor, Copilot and Cline.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from gitmemo.formats import loose_header, markdown
from gitmemo.formats.claude_folder import config_folder
from gitmemo.formats.export import without_agents_block
from gitmemo.formats.records import Record, carry_over, present, record, take
from gitmemo.git.run import Git
from gitmemo.model.markup import code_lines
from gitmemo.model.paths import alternatives
from gitmemo.model.text import one_line

# A checkout keeps its instructions at these paths.
PLACES = (
    *("CLAUDE.md", "CLAUDE.local.md", ".claude/CLAUDE.md", ".claude/rules", "AGENTS.md"),
    *("GEMINI.md", ".cursorrules", ".cursor/rules", ".github/copilot-instructions.md"),
    *(".github/instructions", ".clinerules", "memory-bank"),
)
_FOLDER_WIDE = ("claude.md", "claude.local.md", "agents.md", "agents.override.md", "gemini.md")
_MEMORY_BANK_TYPES = {
    "projectbrief.md": "fact",
    "productcontext.md": "fact",
    "techcontext.md": "fact",
    "systempatterns.md": "convention",
    "activecontext.md": "task",
}
_INCLUDE = re.compile(r"@\S+\.md\s*$")
_GLOB = re.compile(r"(?:\{[^{}]*\}|[^,])+")
_WORDS_IN_AN_INSTRUCTION = 3
_HOME_FOLDERS = (".", ".codex", ".gemini", ".dsh", ".config/opencode")


def kind_of(path: Path) -> str | None:
    name, full_path = path.name.lower(), path.as_posix().lower()
    if name in _FOLDER_WIDE or "/.claude/rules/" in full_path:
        return "instructions"
    if name.endswith((".mdc", ".cursorrules")) or "/.cursor/rules/" in full_path:
        return "cursor"
    if name.endswith((".instructions.md", "copilot-instructions.md")):
        return "copilot"
    in_bank = "/memory-bank/" in full_path or name in _MEMORY_BANK_TYPES
    is_progress = name == "progress.md" and path.with_name("activeContext.md").exists()
    return "cline" if in_bank or is_progress or "/.clinerules" in full_path else None


def read(path: Path, text: str, root: Path) -> Iterator[Record]:
    document = loose_header.parse(without_agents_block(text))
    values = document.values
    always = str(take(values, "alwaysapply")).lower() in ("true", "yes")
    globs = _patterns(take(values, "globs", "applyto", "paths")) or _own_folder(path, root)
    fields = carry_over(values) | present(
        type="rule" if always else _type(path),
        paths=globs,
        scope=_scope(path, root),
        source=kind_of(path),
    )
    parts = markdown.split(document.body, omit=_INCLUDE.match)
    records = [_record(path, document.body_line, part, fields) for part in parts]
    records += _includes(path, document)
    yield from records or [Record(str(path), 1, reason="It has no text of its own.")]


def _record(path: Path, offset: int, section: markdown.Section, fields: dict[str, Any]) -> Record:
    """A bare heading is an instruction, as in "# Never commit secrets", unless it is a label."""
    line, heading = offset + section.line, section.title.rpartition(" > ")[2]
    if section.is_bare and len(heading.split()) < _WORDS_IN_AN_INSTRUCTION:
        reason = f"The heading '{one_line(heading)}' has nothing under it."
        return Record(str(path), line, reason=reason)
    return record(path, line, fields | present(text=section.text, title=section.title))


def _includes(path: Path, document: loose_header.Document) -> Iterator[Record]:
    lines = {n: line for n, line in enumerate(document.body.split("\n")) if _INCLUDE.match(line)}
    if not lines:
        return
    for number in sorted(lines.keys() - code_lines(document.body)):
        reason = f"It includes {one_line(lines[number][1:])}, which needs an import of its own."
        yield Record(str(path), document.body_line + number + 1, reason=reason)


def _type(path: Path) -> str:
    if kind_of(path) != "cline" or ".clinerules" in path.parts:
        return "convention"
    name = path.name.lower()
    return "task" if name == "progress.md" else _MEMORY_BANK_TYPES.get(name, "fact")


def _scope(path: Path, root: Path) -> str | None:
    """A file that the team does not see is private, and so is what it says."""
    claude, home = config_folder(), Path.home()
    homes = {claude, *(home / folder for folder in _HOME_FOLDERS)}
    own_rules = {claude / "rules", home / ".cursor/rules"}
    if path.parent in homes or not own_rules.isdisjoint(path.parents):
        return "global"
    if path.parent in root.parents and path.name.lower() in _FOLDER_WIDE:
        return "personal"  # Agents read it from above the checkout, where no teammate has it.
    is_local = ".local." in path.name.lower() or ".override." in path.name.lower()
    return "personal" if is_local or _is_ignored(path) else None


def _is_ignored(path: Path) -> bool:
    query = Git(str(path.parent)).start(
        "check-ignore", "--quiet", f"./{path.name}", env={"GIT_LITERAL_PATHSPECS": "0"}
    )
    query.communicate()
    return query.returncode == 0


def _own_folder(path: Path, root: Path) -> list[str]:
    """An AGENTS.md in a subfolder is about that subfolder."""
    if path.name.lower() not in _FOLDER_WIDE or root not in path.parent.parents:
        return []
    folder = path.parent.relative_to(root).as_posix()
    return [] if folder.startswith(".") else [f"{folder}/**"]


def _patterns(value: Any) -> list[str]:
    if isinstance(value, str) and value.startswith("[") and value.endswith("]"):
        value = value[1:-1]  # YAML refuses a list of unquoted globs.
    items = value if isinstance(value, list) else [value or ""]
    globs = [glob.strip(" \"'") for item in items for glob in _GLOB.findall(str(item))]
    return [pattern for glob in globs for pattern in alternatives(glob) if pattern]
