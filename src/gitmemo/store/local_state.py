"""Small facts that belong to this machine: never committed, and safe to delete."""

import json
import os
from contextlib import suppress
from typing import Any


class LocalState:
    """A folder of JSON values. Each name is a file, so that writers of two names never clash."""

    def __init__(self, folder: str) -> None:
        self.folder = folder

    def path(self, name: str) -> str:
        return os.path.join(self.folder, name)

    def read(self, name: str, default: Any = None) -> Any:
        try:
            with open(self.path(f"{name}.json"), "rb") as file:
                return json.load(file)
        except (FileNotFoundError, ValueError):
            return default

    def write(self, name: str, value: Any) -> None:
        replace_file(self.path(f"{name}.json"), json.dumps(value).encode())

    def delete(self, name: str) -> None:
        with suppress(FileNotFoundError):
            os.unlink(self.path(f"{name}.json"))


def replace_file(path: str, content: bytes) -> None:
    """Readers see the old content or the new, never a part."""
    os.makedirs(os.path.dirname(path), exist_ok=True)
    temporary = f"{path}.{os.urandom(4).hex()}.tmp"
    try:
        with open(temporary, "wb") as file:
            file.write(content)
        os.replace(temporary, path)
    except BaseException:
        with suppress(FileNotFoundError):
            os.unlink(temporary)
        raise
