"""Where Claude Code keeps a project's memory."""

import json
import os
import re
import struct
import sys
import unicodedata
from pathlib import Path
from typing import Any

INDEX = "MEMORY.md"
_KEY_LENGTH = 200
_BASE36 = "0123456789abcdefghijklmnopqrstuvwxyz"


def locate(start: Path) -> Path:
    """The memory folder of a Claude Code that was started in `start`."""
    root = project_root(start)
    chosen = _setting(root, "autoMemoryDirectory")
    if isinstance(chosen, str) and not chosen.startswith(("//", "\\\\")):
        folder = Path(os.path.normpath(os.path.expanduser(chosen)))
        if folder.is_absolute() and folder not in (Path.home(), *Path.home().parents):
            return folder
    return config_folder() / "projects" / key(str(root)) / "memory"


def is_loaded(start: Path) -> bool:
    """Whether Claude Code reads its memory folder at all."""
    if os.environ.get("CLAUDE_CODE_DISABLE_AUTO_MEMORY", "").lower() in ("1", "true", "yes", "on"):
        return False
    root = project_root(start)
    checked_in = _settings(root / ".claude/settings.json").get("autoMemoryEnabled")
    return checked_in is not False and _setting(root, "autoMemoryEnabled") is not False


def config_folder() -> Path:
    chosen = os.environ.get("CLAUDE_CONFIG_DIR", "").strip()
    return Path(_as_claude_spells(chosen or str(Path.home() / ".claude"))).absolute()


def project_root(start: Path) -> Path:
    start = start.resolve()
    root = next((each for each in (start, *start.parents) if (each / ".git").exists()), start)
    return _main_checkout(root) or root


def key(root: str) -> str:
    """Claude Code counts in UTF-16 units, so an emoji becomes two dashes."""
    encoded = _as_claude_spells(root).encode("utf-16-le", "surrogatepass")
    units = struct.unpack(f"<{len(encoded) // 2}H", encoded)
    dashed = re.sub("[^a-zA-Z0-9]", "-", "".join(map(chr, units)))
    if len(dashed) <= _KEY_LENGTH:
        return dashed
    code = 0
    for unit in units:
        code = (31 * code + unit) % 2**32
    return f"{dashed[:_KEY_LENGTH]}-{_base36(min(code, 2**32 - code))}"


def _as_claude_spells(path: str) -> str:
    # On Linux the two forms are different folders, and Claude Code keeps them apart.
    return unicodedata.normalize("NFC", path) if sys.platform == "darwin" else path


def _base36(number: int) -> str:
    return (_base36(number // 36) if number >= 36 else "") + _BASE36[number % 36]


def _main_checkout(root: Path) -> Path | None:
    """For a linked worktree only: a submodule has a memory folder of its own."""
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
    # Not .claude/settings.json: it comes with the code, and must not choose where we write.
    files = (config_folder() / "settings.json", root / ".claude/settings.local.json")
    return (_settings(files[0]) | _settings(files[1])).get(name)


def _settings(path: Path) -> dict[str, Any]:
    try:
        settings = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return {}
    return settings if isinstance(settings, dict) else {}
