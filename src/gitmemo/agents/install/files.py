"""The kinds of file that `install` writes: each adds gitmemo to a text, or takes it out again."""

import io
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from gitmemo.agents.install.documents import Document, closing_comments, lookup
from gitmemo.agents.install.entries import Entry, remove_from

MARK = "Written by `gitmemo install`. Delete this line to keep your edits."


class File(Protocol):
    """A file that does not exist has the empty text. A broken one raises `ValueError`."""

    @property
    def path(self) -> Path: ...

    def add(self, text: str) -> str: ...

    def remove(self, text: str) -> str: ...


@dataclass(frozen=True)
class OwnFile:
    """A whole file of ours, for as long as it carries the mark."""

    path: Path
    content: str

    def add(self, text: str) -> str:
        return self.content if MARK in text or not text else text

    def remove(self, text: str) -> str:
        return "" if MARK in text else text


@dataclass(frozen=True)
class SettingsFile:
    """A host's settings, in which only some entries are ours."""

    path: Path
    parse: Callable[[str], Document]
    entries: Sequence[Entry]
    blank: str = "{}\n"

    def add(self, text: str) -> str:
        document = self.parse(text if text.strip() else self.blank)
        for entry in self.entries:
            entry.add_to(document)
        return document.text

    def remove(self, text: str) -> str:
        if not text.strip():
            return text
        document = self.parse(text)
        for entry in self.entries:
            remove_from(document, entry)
        emptied = document.text != text and _squeeze(document.text) == _squeeze(self.blank)
        return "" if emptied else document.text


@dataclass(frozen=True)
class PatchList:
    """dsh's YAML list of patches, one of which inserts our rows."""

    path: Path
    rows: Sequence[dict[str, object]]

    def add(self, text: str) -> str:
        patch = {"insert": list(self.rows)}
        if patch in _patches(text):
            return text
        others = re.sub(r"^\[\s*\]\s*?\n?", "", self.remove(text), flags=re.MULTILINE)
        dumped = io.StringIO()
        YAML().dump([patch], dumped)
        line_break = "\n" if others and not others.endswith("\n") else ""
        added = others + line_break + dumped.getvalue()
        _patches(added)
        return added

    def remove(self, text: str) -> str:
        patches = _patches(text)
        ids = [row["id"] for row in self.rows]
        lines = text.splitlines(keepends=True)
        starts = [patches.lc.item(index)[0] for index in range(len(patches))]
        for patch, start, end in zip(patches, starts, [*starts[1:], len(lines)], strict=False):
            if [lookup(row, ("id",)) for row in lookup(patch, ("insert",)) or []] == ids:
                rest = "".join([*lines[:start], *closing_comments(lines[start:end]), *lines[end:]])
                # dsh refuses a file that holds comments but no list.
                return f"{rest}[]\n" if rest and len(patches) == 1 else rest
        return text


def _patches(text: str) -> Any:
    try:
        patches = YAML().load(text) or []
    except YAMLError as error:
        raise ValueError(" ".join(str(error).split())) from error
    if not isinstance(patches, list):
        raise ValueError("the file should hold a list")
    return patches


def _squeeze(text: str) -> str:
    return "".join(text.split())
