"""A purge leaves a tombstone: ids, and salted hashes by which the texts are known again.

Each purge adds one file, named after its salt, so two of them never conflict.
"""

import os
from collections.abc import Iterable, Mapping
from hashlib import sha256

from gitmemo.git.objects import Entry
from gitmemo.model import secrets
from gitmemo.model.memory import Memory, new_id
from gitmemo.model.twins import comparable
from gitmemo.store.repository import Repository

FOLDER = "purged"


class Tombstones:
    def __init__(self, files: Mapping[str, Entry]) -> None:
        self.files = dict(files)
        self.ids: set[str] = set()
        self._hashes: dict[str, set[str]] = {}  # Each key is a file's path, which is the salt.
        for path, entry in files.items():
            lines = map(str.split, (entry.content or b"").decode(errors="replace").splitlines())
            records = [words for words in lines if len(words) == 2]
            self.ids |= {value for kind, value in records if kind == "id"}
            self._hashes[path] = {value for kind, value in records if kind == "text"}

    @classmethod
    def of(cls, *stores: Repository) -> "Tombstones":
        files: dict[str, Entry] = {}
        for store in stores:
            folder = os.path.join(store.folder, FOLDER)
            names = os.listdir(folder) if os.path.isdir(folder) else []
            files |= store.worktree.read_all(f"{FOLDER}/{name}" for name in names)
        return cls(files)

    def __bool__(self) -> bool:
        return bool(self._hashes)

    def has_text(self, text: str) -> bool:
        return any(_hash(path, text) in hashes for path, hashes in self._hashes.items())

    def cover(self, memory: Memory) -> bool:
        """Return whether the memory was purged, under this id or another."""
        return memory.id in self.ids or self.has_text(memory.text)


def new_tombstone(ids: Iterable[str], texts: Iterable[str]) -> dict[str, bytes]:
    path = f"{FOLDER}/{new_id()}{new_id()}"
    # An import would bring a text back with its secret redacted.
    hashes = {_hash(path, form) for text in texts for form in (text, secrets.redact(text))}
    lines = [*(f"id {id_}\n" for id_ in sorted(ids)), *(f"text {h}\n" for h in sorted(hashes))]
    return {path: "".join(lines).encode()}


def _hash(salt: str, text: str) -> str:
    return sha256(f"{salt}\n{comparable(text)}".encode(errors="replace")).hexdigest()
