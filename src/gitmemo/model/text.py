"""These functions make users' text safe to store and to show."""

import re
from collections.abc import Iterable

from gitmemo.errors import InvalidError

_CONTROL_CODES = dict.fromkeys(
    [
        *range(0x09),
        *range(0x0B, 0x20),
        *range(0x7F, 0xA0),
        *range(0x202A, 0x202F),  # Bidirectional overrides make text read as other than it is.
        *range(0x2066, 0x206A),
    ]
)


def clean(text: str) -> str:
    """Drop what only reflects how a file was saved: line-end style and outer blank lines."""
    if "\r" in text:
        text = re.sub(r"\r*\n|\r", "\n", text)
    start = len(text) - len(text.lstrip())
    end = text.find("\n", len(text.rstrip()))
    return text[text.rfind("\n", 0, start) + 1 : None if end < 0 else end]


def printable(text: str) -> str:
    """Return the text without control codes, except tabs and newlines."""
    return text if text.isprintable() else text.translate(_CONTROL_CODES)


def one_line(text: str, width: int = 80) -> str:
    """Return the first `width` characters on one line, with an ellipsis if there were more."""
    line = printable(" ".join(text.split(None, width)))
    return line if len(line) <= width else line[:width].rstrip() + "…"


def plural(number: int, noun: str = "memory") -> str:
    if number == 1:
        return f"1 {noun}"
    return f"{number:,} {noun[:-1]}ies" if noun.endswith("ry") else f"{number:,} {noun}s"


def decode_text(content: bytes) -> str:
    try:
        return content.decode("utf-8-sig").replace("\r\n", "\n").replace("\r", "\n")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise InvalidError("It is not UTF-8 text.", "Save it as UTF-8.", line=line) from None


def did_you_mean(typed: str, known: Iterable[str]) -> str:
    """Return a hint that names the closest known word, or nothing if none is close."""
    from difflib import get_close_matches

    close = get_close_matches(typed.lower(), list(known), n=1)
    return f"Did you mean {close[0]}?" if close else ""


def encodable(text: str) -> str:
    """Return the text with a question mark for each character that UTF-8 cannot hold."""
    return text.encode(errors="replace").decode()
