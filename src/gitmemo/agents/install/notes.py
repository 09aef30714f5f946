"""What `uninstall` needs, beyond the files themselves, to restore every byte."""

import hashlib
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from gitmemo.store.home import make_home
from gitmemo.store.local_state import LocalState


class Notes:
    def __init__(self, home: str) -> None:
        self._home = home
        self._state = LocalState(os.path.join(home, "installs"))

    def keep_original(self, path: Path, original: str | None, stripped: str | None) -> None:
        """`stripped` is what removing our entries will leave: it lacks what was empty before.

        Only the part that differs is kept, since the rest may hold keys.
        """
        self._state.delete(_digest(str(path)))
        if original is None or original == stripped:
            return
        stripped = stripped or ""
        head = _shared_length(original, stripped)
        tail = _shared_length(original[head:][::-1], stripped[head:][::-1])
        middle = original[head : len(original) - tail]
        self._write(_digest(str(path)), [_digest(stripped), head, middle, len(stripped) - tail])

    def restored(self, path: Path, stripped: str | None) -> str | None:
        """The original, unless someone has changed the file since."""
        text = stripped or ""
        match self._state.read(_digest(str(path))):
            case [digest, start, middle, end] if digest == _digest(text):
                return f"{text[:start]}{middle}{text[end:]}"
        return stripped

    def keep_new_folders(self, files: Iterable[Path]) -> None:
        if missing := {str(up) for file in files for up in file.parents if not up.exists()}:
            self._write("folders", sorted({*self._state.read("folders", []), *missing}))

    def clear(self, files: Iterable[Path]) -> None:
        """Forget these files, and remove the empty folders that we made for them."""
        ours = set(self._state.read("folders", []))
        for file in files:
            self._state.delete(_digest(str(file)))
            with suppress(OSError):  # Not empty.
                for folder in file.parents:
                    if str(folder) in ours or folder / "SKILL.md" == file:
                        folder.rmdir()
        if ours:
            self._write("folders", sorted(filter(os.path.exists, ours)))

    def _write(self, name: str, value: object) -> None:
        make_home(self._home)
        self._state.write(name, value)


def _shared_length(one: str, other: str) -> int:
    return len(os.path.commonprefix([one, other]))  # noqa: RUF071 - text, not paths


def _digest(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()
