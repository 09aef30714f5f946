"""MEMORY.md, the index that Claude Code loads into every session.

Only lines that the bridge wrote are ever changed. All others keep their bytes and their order.
"""

import re
from collections.abc import Callable
from itertools import accumulate
from posixpath import normpath
from urllib.parse import unquote

MAX_LINES = 200
MAX_LENGTH = 25_000

POINTER = re.compile(
    r"\s*(?:[-*+]|\d+\.)\s+[*_]*\[(?P<title>(?:\\.|[^\\\]])*)\]"
    r"\(<?(?![a-z]+://)(?P<file>[^()<>]+?\.md)(?:#[^()]*)?>?\)[*_]*[\s—–:-]*(?P<hook>.*)",
    re.IGNORECASE,
)
_OURS = re.compile(r"- \[.*\]\(team-[a-z0-9-]+\.md\) — .*\[memo:([a-z0-9_-]+)\]\s*")
_LINE = re.compile(r"[^\n]*\n|[^\n]+")
_BOM = "\ufeff"


class Index:
    def __init__(self, content: bytes, is_ours: Callable[[str], object] = lambda _: False) -> None:
        text = content.decode(errors="surrogateescape")
        self._bom = _BOM if text.startswith(_BOM) else ""
        self._newline = "\r\n" if "\r\n" in text else "\n"
        lines = _LINE.findall(text.removeprefix(_BOM))
        ours = [bool((found := _OURS.fullmatch(line)) and is_ours(found[1])) for line in lines]
        self.lines: list[str] = [line for line, own in zip(lines, ours, strict=True) if not own]
        self._place = ours.index(True) if any(ours) else len(lines)

    def room(self) -> tuple[int, int]:
        """The lines and characters that can be added without pushing any line out."""
        return MAX_LINES - len(self.lines), MAX_LENGTH - sum(map(length, self.lines))

    def targets(self) -> dict[str, str]:
        """Each file that is pointed to, with its line."""
        return {target(found): line for line in self.lines if (found := POINTER.match(line))}

    def loaded(self) -> list[str]:
        """The lines that Claude Code gets to see."""
        lines = self.lines[:MAX_LINES]
        return lines[: sum(total <= MAX_LENGTH for total in accumulate(map(length, lines)))]

    def with_pointers(self, pointers: list[str]) -> bytes:
        above, below = "".join(self.lines[: self._place]), "".join(self.lines[self._place :])
        if pointers and above and not above.endswith("\n"):
            above += self._newline
        ours = "".join(pointer + self._newline for pointer in pointers)
        return (self._bom + above + ours + below).encode(errors="surrogateescape")


def length(line: str) -> int:
    """As JavaScript counts it, with the longest line end."""
    return len(line.rstrip("\r\n").encode("utf-16-le", "surrogatepass")) // 2 + 2


def target(pointer: re.Match[str]) -> str:
    return normpath(unquote(pointer["file"]))
