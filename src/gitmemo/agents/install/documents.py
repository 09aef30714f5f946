"""What the editors of JSON and TOML settings have in common."""

from typing import Any, Protocol

KeyPath = tuple[str | int, ...]
APPEND = -1  # as the last key of a path: a new item at the end of the list


class Document(Protocol):
    """Settings as text, changed in place so that comments and layout survive.

    Text that cannot be read or changed raises `ValueError`.
    """

    text: str
    data: Any

    def put(self, path: KeyPath, value: object) -> None:
        """Set a value, and make the tables and lists on the way to it."""

    def delete(self, path: KeyPath) -> None:
        """Remove a value, and the tables and lists that this leaves empty."""


def lookup(data: Any, path: KeyPath) -> Any:
    """The value at `path`, or None."""
    for key in path:
        try:
            data = data[key]
        except (LookupError, TypeError):
            return None
    return data


def nested(path: KeyPath, value: Any) -> Any:
    """Data that holds nothing but `value`, at `path`."""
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
    """The `#` comments at the end of a TOML table or YAML item: they belong to what follows."""
    end = len(lines)
    while end and lines[end - 1].strip()[:1] in ("", "#"):
        end -= 1
    return lines[end:] if "".join(lines[end:]).strip() else []
