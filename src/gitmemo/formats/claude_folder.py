"""Claude Code keeps a project's memory in a folder, and loads its MEMORY.md into every session.

In MEMORY.md, only lines that the bridge wrote are ever changed. All others keep their bytes and
their order.
"""

import json
import os
import re
import struct
import sys
import unicodedata
from collections.abc import Callable
from itertools import accumulate
from pathlib import Path
from posixpath import normpath
from typing import Any
from urllib.parse import unquote

from gitmemo.environment import environ

INDEX = "MEMORY.md"
_KEY_LENGTH = 200
_BASE36 = "0123456789abcdefghijklmnopqrstuvwxyz"

_MAX_LINES = 200
MAX_LENGTH = 25_000
POINTER = re.compile(
    r"\s*(?:[-*+]|\d+\.)\s+[*_]*\[(?P<title>(?:\\.|[^\\\]])*)\]"
    r"\(<?(?![a-z]+://)(?P<file>[^()<>]+?\.md)(?:#[^()]*)?>?\)[*_]*[\s—–:-]*(?P<hook>.*)",
    re.IGNORECASE,
)
_OURS = re.compile(r"- \[.*\]\(team-[a-z0-9-]+\.md\) — .*\[memo:([a-z0-9_-]+)\]\s*")
_LINE = re.compile(r"[^\n]*\n|[^\n]+")
_BOM = "\ufeff"


def locate(start: Path) -> Path:
    """Return the memory folder of a Claude Code that was started in `start`."""
    root = _project_root(start)
    chosen = _setting(root, "autoMemoryDirectory")
    if isinstance(chosen, str) and not chosen.startswith(("//", "\\\\")):
        folder = Path(os.path.normpath(os.path.expanduser(chosen)))
        if folder.is_absolute() and folder not in (Path.home(), *Path.home().parents):
            return folder
    return config_folder() / "projects" / key(str(root)) / "memory"


def is_loaded(start: Path) -> bool:
    """Return whether Claude Code reads its memory folder at all."""
    if environ().get("CLAUDE_CODE_DISABLE_AUTO_MEMORY", "").lower() in ("1", "true", "yes", "on"):
        return False
    root = _project_root(start)
    checked_in = _settings(root / ".claude/settings.json").get("autoMemoryEnabled")
    return checked_in is not False and _setting(root, "autoMemoryEnabled") is not False


def config_folder() -> Path:
    chosen = environ().get("CLAUDE_CONFIG_DIR", "").strip()
    return Path(_as_claude_spells(chosen or str(Path.home() / ".claude"))).absolute()


def key(root: str) -> str:
    """Return a project's folder name. Claude Code counts UTF-16 units: an emoji is two dashes."""
    encoded = _as_claude_spells(root).encode("utf-16-le", "surrogatepass")
    units = struct.unpack(f"<{len(encoded) // 2}H", encoded)
    dashed = re.sub("[^a-zA-Z0-9]", "-", "".join(map(chr, units)))
    if len(dashed) <= _KEY_LENGTH:
        return dashed
    code = 0
    for unit in units:
        code = (31 * code + unit) % 2**32
    return f"{dashed[:_KEY_LENGTH]}-{_base36(min(code, 2**32 - code))}"


class Index:
    """An Index holds MEMORY.md's lines, without the bridge's pointers that `is_ours` claims."""

    def __init__(self, content: bytes, is_ours: Callable[[str], object] = lambda _: False) -> None:
        text = content.decode(errors="surrogateescape")
        self._bom = _BOM if text.startswith(_BOM) else ""
        self._newline = "\r\n" if "\r\n" in text else "\n"
        lines = _LINE.findall(text.removeprefix(_BOM))
        ours = [bool((found := _OURS.fullmatch(line)) and is_ours(found[1])) for line in lines]
        self.lines: list[str] = [line for line, own in zip(lines, ours, strict=True) if not own]
        self._insert_at = ours.index(True) if any(ours) else len(lines)

    def room(self) -> tuple[int, int]:
        """Return how many lines and characters can be added without pushing any line out."""
        return _MAX_LINES - len(self.lines), MAX_LENGTH - sum(map(length, self.lines))

    def targets(self) -> dict[str, str]:
        """Return each file that is pointed to, with its line."""
        return {target(found): line for line in self.lines if (found := POINTER.match(line))}

    def loaded(self) -> list[str]:
        """Return the lines that Claude Code gets to see."""
        lines = self.lines[:_MAX_LINES]
        totals = accumulate(map(length, lines))
        return [line for line, total in zip(lines, totals, strict=True) if total <= MAX_LENGTH]

    def with_pointers(self, pointers: list[str]) -> bytes:
        above, below = (
            "".join(self.lines[: self._insert_at]),
            "".join(self.lines[self._insert_at :]),
        )
        if pointers and above and not above.endswith("\n"):
            above += self._newline
        ours = "".join(pointer + self._newline for pointer in pointers)
        return (self._bom + above + ours + below).encode(errors="surrogateescape")


def length(line: str) -> int:
    """Return the line's length as JavaScript counts it, with the longest line end."""
    return len(line.rstrip("\r\n").encode("utf-16-le", "surrogatepass")) // 2 + 2


def target(pointer: re.Match[str]) -> str:
    return normpath(unquote(pointer["file"]))


def _project_root(start: Path) -> Path:
    start = start.resolve()
    root = next((each for each in (start, *start.parents) if (each / ".git").exists()), start)
    return _main_checkout(root) or root


def _as_claude_spells(path: str) -> str:
    # On Linux the two forms are different folders, and Claude Code keeps them apart.
    return unicodedata.normalize("NFC", path) if sys.platform == "darwin" else path


def _base36(number: int) -> str:
    return (_base36(number // 36) if number >= 36 else "") + _BASE36[number % 36]


def _main_checkout(root: Path) -> Path | None:
    """Return a linked worktree's main checkout. A submodule has a memory folder of its own."""
    try:
        git_dir = _follow(root / ".git")
        common = _follow(git_dir / "commondir")
        if git_dir.parent != common / "worktrees" or _follow(git_dir / "gitdir") != root / ".git":
            return None
    except OSError:
        return None
    return common.parent if common.name == ".git" else common


def _follow(pointer: Path) -> Path:
    target = os.fsdecode(pointer.read_bytes()).removeprefix("gitdir:").strip()
    return (pointer.parent / target).resolve()


def _setting(root: Path, name: str) -> Any:
    # .claude/settings.json is not read: it comes with the code, and must not choose where we write.
    for_user = _settings(config_folder() / "settings.json")
    for_checkout = _settings(root / ".claude/settings.local.json")
    return (for_user | for_checkout).get(name)


def _settings(path: Path) -> dict[str, Any]:
    try:
        settings = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return {}
    return settings if isinstance(settings, dict) else {}
