"""This module edits TOML through tomlkit, which keeps comments and layout."""

import difflib
import tomllib
from contextlib import suppress

import tomlkit

from gitmemo.hosts.config.entries import KeyPath, closing_comments, graft_point, lookup, nested


class TomlDocument:
    def __init__(self, text: str) -> None:
        self._load(text)

    def put(self, path: KeyPath, value: object) -> None:
        graft, branch = graft_point(self.data, path, value)
        if isinstance(value, dict):
            # A new table goes last. After dotted keys, tomlkit would put it above the top-level
            # keys that follow, which then fall into it.
            with suppress(tomllib.TOMLDecodeError):  # An inline table can only grow in place.
                table = tomlkit.dumps(nested(path, value))
                self._load(f"{self.text}\n{table}" if self.text else table)
                return
        document = tomlkit.parse(self.text)
        lookup(document, graft[:-1])[graft[-1]] = branch
        self._load(document.as_string())

    def delete(self, path: KeyPath) -> None:
        while path[:-1] and len(lookup(self.data, path[:-1])) == 1:
            path = path[:-1]
        document = tomlkit.parse(self.text)
        del lookup(document, path[:-1])[path[-1]]
        self._load(_with_closing_comments(self.text, document.as_string()))

    def _load(self, text: str) -> None:
        self.data = tomllib.loads(text)
        self.text = text


def _with_closing_comments(before: str, after: str) -> str:
    """Put back the comments above the next table, which tomlkit deletes along with a table."""
    old, new = before.splitlines(keepends=True), after.splitlines(keepends=True)
    lines = []
    matcher = difflib.SequenceMatcher(None, old, new, autojunk=False)
    for change, start, end, new_start, new_end in matcher.get_opcodes():
        lines += closing_comments(old[start:end]) if change == "delete" else new[new_start:new_end]
    return "".join(lines)
