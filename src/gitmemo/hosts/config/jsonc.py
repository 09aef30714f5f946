"""This module edits JSON, with or without comments, by splicing the text.

Comments and trailing commas are overwritten with spaces, so that the standard parser checks the
file and finds the values, at offsets that hold for the original too.
"""

import json
import re
from dataclasses import dataclass
from typing import Literal

from gitmemo.hosts.config.entries import KeyPath, graft_point

Dialect = Literal["strict", "comments", "comments and trailing commas"]

_STRING = r'"(?:[^"\\\n]|\\.)*+"?'
_COMMENT = re.compile(rf"{_STRING}|(//[^\n]*|/\*[\s\S]*?\*/)")
_TRAILING_COMMA = re.compile(rf"{_STRING}|(,)(?=\s*+[}}\]])")
_SEPARATORS = re.compile(r"[\s,:]*")
_decode = json.JSONDecoder().raw_decode


@dataclass(frozen=True)
class _Member:
    key: str | int
    start: int
    value_start: int
    end: int


class JsonDocument:
    def __init__(self, text: str, dialect: Dialect) -> None:
        self._dialect = dialect
        self._load(text)

    def put(self, path: KeyPath, value: object) -> None:
        (*parents, key), value = graft_point(self.data, path, value)
        parent = self._find(tuple(parents))
        if old := _last_with_key(self._members(parent), key):
            self._splice((old.value_start, old.end, json.dumps(value, ensure_ascii=False)))
        else:
            self._append(parent, f"{json.dumps(key)}: " if isinstance(key, str) else "", value)

    def delete(self, path: KeyPath) -> None:
        member = self._find(path)
        start, end, cuts = member.start, member.end, []
        if (comma := self._comma_after(end)) == end:
            end += 1
        elif comma is not None:
            cuts.append((comma, comma + 1, ""))
        elif (before := self._bare[:start].rstrip()).endswith(","):
            cuts.append((len(before) - 1, len(before), ""))
        gap = len(self.text[:start].rstrip())
        # A line break stays if what follows would otherwise run into a comment.
        if "\n" not in self.text[gap:start] or self.text[end] == "\n":
            start = gap
        self._splice((start, end, ""), *cuts)
        parent = self._find(path[:-1])
        if self.text[parent.value_start + 1 : parent.end - 1].strip():
            return
        if path[:-1]:
            self.delete(path[:-1])
        else:
            self._splice((parent.value_start + 1, parent.end - 1, ""))

    def _load(self, text: str) -> None:
        self.text = text
        self._bare = text if self._dialect == "strict" else _blank(_COMMENT, text)
        lenient = self._dialect == "comments and trailing commas"
        self._plain = _blank(_TRAILING_COMMA, self._bare) if lenient else self._bare
        self.data = json.loads(self._plain)

    def _splice(self, *changes: tuple[int, int, str]) -> None:
        text = self.text
        for start, end, new in sorted(changes, reverse=True):
            text = text[:start] + new + text[end:]
        self._load(text)

    def _append(self, parent: _Member, label: str, value: object) -> None:
        members = self._members(parent)
        tail = len(self.text[: parent.end - 1].rstrip())
        if members and "\n" not in self.text[parent.value_start : parent.end]:
            item = f" {label}{json.dumps(value, ensure_ascii=False)}"
        else:
            step = self._indent_step()
            outer = self._indent_at(parent.start)
            item = f"\n{label}{json.dumps(value, ensure_ascii=False, indent=step)}"
            item = item.replace("\n", f"\n{outer}{step}")
            if not members and "\n" not in self.text[tail : parent.end]:
                item += f"\n{outer}"
        if not members:
            self._splice((tail, tail, item))
        elif self._comma_after(end := members[-1].end) is not None:
            self._splice((tail, tail, f"{item},"))
        else:
            self._splice((end, tail, f",{self.text[end:tail]}{item}"))

    def _find(self, path: KeyPath) -> _Member:
        start = self._next_token(0)
        found = _Member("", start, start, len(self._plain.rstrip()))
        for key in path:
            member = _last_with_key(self._members(found), key)
            assert member is not None
            found = member
        return found

    def _members(self, parent: _Member) -> list[_Member]:
        members: list[_Member] = []
        end = parent.value_start + 1
        while (start := self._next_token(end)) < parent.end - 1:
            key, value_start = len(members), start
            if self._plain[parent.value_start] == "{":
                key, key_end = _decode(self._plain, start)
                value_start = self._next_token(key_end)
            end = _decode(self._plain, value_start)[1]
            members.append(_Member(key, start, value_start, end))
        return members

    def _comma_after(self, position: int) -> int | None:
        rest = self._bare[position:].lstrip()
        return len(self._bare) - len(rest) if rest.startswith(",") else None

    def _indent_at(self, position: int) -> str:
        line = self.text[:position].rpartition("\n")[2]
        return line.removesuffix(line.lstrip())

    def _indent_step(self) -> str:
        first = re.search(r'^([ \t]+)"', self.text, re.MULTILINE)
        return first[1] if first else "  "

    def _next_token(self, position: int) -> int:
        match = _SEPARATORS.match(self._plain, position)
        return match.end() if match else position


def _last_with_key(members: list[_Member], key: str | int) -> _Member | None:
    return next((member for member in reversed(members) if member.key == key), None)


def _blank(pattern: re.Pattern[str], text: str) -> str:
    return pattern.sub(lambda match: re.sub(".", " ", match[0]) if match[1] else match[0], text)
