"""Making users' text safe to store and to show."""

import re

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
    """Without control codes, except tabs and newlines."""
    return text if text.isprintable() else text.translate(_CONTROL_CODES)


def one_line(text: str, width: int = 80) -> str:
    """The first `width` characters on one line, with an ellipsis if there were more."""
    line = printable(" ".join(text.split(None, width)))
    return line if len(line) <= width else line[:width].rstrip() + "…"


def plural(number: int, noun: str = "memory") -> str:
    if number == 1:
        return f"1 {noun}"
    return f"{number:,} {noun[:-1]}ies" if noun.endswith("ry") else f"{number:,} {noun}s"
