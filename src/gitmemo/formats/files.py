"""These functions walk and write folders that belong to the user."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from gitmemo.state import replace_file

_AGENT_FOLDERS = (".claude", ".cursor", ".github", ".clinerules", ".cursorrules")


def walk(folder: Path) -> Iterator[Path]:
    """Yield a folder's files in a fixed order, except hidden ones and links that lead outside."""
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(filter(_is_visible, folders))
        for name in sorted(filter(_is_visible, names)):
            path = Path(parent, name)
            stays_inside = not path.is_symlink() or folder.resolve() in path.resolve().parents
            if path.is_file() and stays_inside:
                yield path


def read_or_empty(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return b""


def swap(path: Path, expected: bytes, content: bytes) -> bool:
    """Write `content`, unless someone else has changed the file since it was read as `expected`."""
    if read_or_empty(path) != expected:
        return False
    if content != expected:
        overwrite(path, content)
    return True


def overwrite(path: Path, content: bytes) -> None:
    """Replace a file and keep its mode. A link, as into a repository of dotfiles, stays a link."""
    path = path.resolve()
    if not path.exists():
        replace_file(str(path), content)
        return
    # The new file is private until it has the old one's mode: settings may hold keys.
    descriptor, temporary = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    try:
        with open(descriptor, "wb") as file:
            file.write(content)
        shutil.copymode(path, temporary)
        os.replace(temporary, path)
    finally:
        Path(temporary).unlink(missing_ok=True)


def _is_visible(name: str) -> bool:
    return name in _AGENT_FOLDERS or not (name.startswith(".") or name == "node_modules")
