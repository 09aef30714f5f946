"""An entry is a piece that gitmemo adds to a host's settings, and can find there again."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Protocol

APPEND = -1  # As the last key of a path, this stands for a new item at the end of the list.

KeyPath = tuple[str | int, ...]


class Document(Protocol):
    """A Document holds settings as text, and changes it in place so comments and layout survive.

    Text that cannot be read or changed raises `ValueError`.
    """

    text: str
    data: Any

    def put(self, path: KeyPath, value: object) -> None:
        """Set a value, and make the tables and lists on the way to it."""

    def delete(self, path: KeyPath) -> None:
        """Remove a value, and the tables and lists that this leaves empty."""


def lookup(data: Any, path: KeyPath) -> Any:
    """Return the value at `path`, or None."""
    for key in path:
        try:
            data = data[key]
        except (LookupError, TypeError):
            return None
    return data


def nested(path: KeyPath, value: Any) -> Any:
    """Return data that holds nothing but `value`, at `path`."""
    for key in reversed(path):
        value = [value] if key == APPEND else {key: value}
    return value


def graft_point(data: Any, path: KeyPath, value: object) -> tuple[KeyPath, object]:
    """Shorten `path` to end at its first missing key, and wrap `value` in the rest."""
    for depth, key in enumerate(path):
        kind, name = (dict, "keys and values") if isinstance(key, str) else (list, "a list")
        if not isinstance(data, kind):
            where = ".".join(map(str, path[:depth])) or "the file"
            raise ValueError(f"{where} should hold {name}")
        if key == APPEND or key not in data:
            return path[: depth + 1], nested(path[depth + 1 :], value)
        data = lookup(data, (key,))
    return path, value


def closing_comments(lines: list[str]) -> list[str]:
    """Return the comments that end a TOML table or YAML item. They belong to what follows."""
    end = len(lines)
    while end and lines[end - 1].strip()[:1] in ("", "#"):
        end -= 1
    return lines[end:] if "".join(lines[end:]).strip() else []


class Entry(Protocol):
    def add_to(self, document: Document) -> None: ...

    def locate(self, data: Any) -> Iterator[KeyPath]: ...


def remove_from(document: Document, entry: Entry) -> None:
    # The paths are found one at a time, since a removal moves the later items of its list.
    while path := next(entry.locate(document.data), None):
        document.delete(path)


@dataclass(frozen=True)
class Table:
    """This entry is a table of ours, such as the MCP server's. Keys that the user added stay."""

    path: KeyPath
    fields: Mapping[str, object]
    defaults: Mapping[str, object]  # These fields are the user's to change.

    def add_to(self, document: Document) -> None:
        present = lookup(document.data, self.path)
        if not isinstance(present, dict):
            document.put(self.path, {**self.fields, **self.defaults})
            return
        for key, value in {**self.defaults, **present, **self.fields}.items():
            if present.get(key) != value:
                document.put((*self.path, key), value)

    def locate(self, data: Any) -> Iterator[KeyPath]:
        if lookup(data, self.path) is not None:
            yield self.path


@dataclass(frozen=True)
class Default:
    """A Default gives a key a value, unless the user has set one."""

    path: KeyPath
    value: str | int

    def add_to(self, document: Document) -> None:
        # A table of permissions may be one word, which then answers for every key.
        is_covered = isinstance(lookup(document.data, self.path[:-1]), str)
        if not is_covered and lookup(document.data, self.path) is None:
            document.put(self.path, self.value)

    def locate(self, data: Any) -> Iterator[KeyPath]:
        if lookup(data, self.path) == self.value:
            yield self.path


@dataclass(frozen=True)
class Item:
    """An Item is a string of ours in a list."""

    path: KeyPath
    value: str

    def add_to(self, document: Document) -> None:
        if not any(self.locate(document.data)):
            document.put((*self.path, APPEND), self.value)

    def locate(self, data: Any) -> Iterator[KeyPath]:
        return (path for path, item in _children(data, self.path) if item == self.value)


@dataclass(frozen=True)
class Hooks:
    """This entry adds a handler, or a group around one, to each event's list under `hooks`."""

    by_event: Mapping[str, Mapping[str, object]]
    our_command: re.Pattern[str]

    def add_to(self, document: Document) -> None:
        present = [(path[1], lookup(document.data, path)) for path in self.locate(document.data)]
        if len(present) == len(self.by_event) and dict(present) == self.by_event:
            return
        remove_from(document, self)
        for event, item in self.by_event.items():
            document.put(("hooks", event, APPEND), item)

    def locate(self, data: Any) -> Iterator[KeyPath]:
        for event, _ in _children(data, ("hooks",)):
            for path, item in _children(data, event):
                handlers = dict(_children(data, (*path, "hooks"))) or {path: item}
                ours = [at for at, handler in handlers.items() if self._is_ours(handler)]
                if len(ours) == len(handlers):
                    yield path
                else:
                    yield from ours

    def _is_ours(self, handler: object) -> bool:
        return bool(self.our_command.fullmatch(str(lookup(handler, ("command",)))))


def _children(data: Any, path: KeyPath) -> Iterator[tuple[KeyPath, Any]]:
    parent = lookup(data, path)
    if isinstance(parent, dict):
        yield from (((*path, key), child) for key, child in parent.items())
    elif isinstance(parent, list):
        yield from (((*path, index), child) for index, child in enumerate(parent))
