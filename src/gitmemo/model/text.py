"""These functions make users' text safe to store and to show."""

import re
from collections.abc import Iterable

from gitmemo.errors import InvalidError

_CONTROL_CODE = "[\x00-\x08\x0b-\x1f\x7f-\x9f]"
# Unicode says that these draw nothing. Bidirectional overrides and tag characters are among them.
_INVISIBLE = (
    "[\u00ad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f\u202a-\u202e"
    "\u2060-\u206f\u3164\ufe00-\ufe0f\ufeff\uffa0\ufff0-\ufffb\U0001bca0-\U0001bca3"
    "\U0001d173-\U0001d17a\U000e0000-\U000e0fff]+"
)
# Scripts and emoji need one selector of a glyph, one joiner or direction mark, or one of each.
_SHAPING = "[\u180b-\u180f\ufe00-\ufe0f\U000e0100-\U000e01ef]?[\u061c\u200c-\u200f]?"
_ELLIPSIS = "…"
_LONGEST_WORD = 32
_BLACK_FLAG = "\U0001f3f4"
# Three emoji flags are a black flag, and then the code of their region in tag characters.
_FLAG_TAGS = [
    "".join(chr(0xE0000 + ord(letter)) for letter in f"{region}\x7f")
    for region in ("gbeng", "gbsct", "gbwls")
]


def clean(text: str) -> str:
    """Drop what only reflects how a file was saved: line-end style and outer blank lines."""
    if "\r" in text:
        text = re.sub(r"\r*\n|\r", "\n", text)
    start = len(text) - len(text.lstrip())
    end = text.find("\n", len(text.rstrip()))
    return text[text.rfind("\n", 0, start) + 1 : None if end < 0 else end]


def printable(text: str) -> str:
    """Return the text without control codes and invisible characters. Tabs and newlines stay."""
    if not text.isprintable():
        text = re.sub(_CONTROL_CODE, "", text)
    return text if text.isascii() else re.sub(_INVISIBLE, _needed_of, text)


def one_line(text: str, width: int = 80) -> str:
    """Return the first `width` characters on one line, with an ellipsis if there were more."""
    most = width + 2  # The spaces between this many words are too long by themselves.
    line = printable(" ".join(text.split(None, most)[:most]))
    return line if len(line) <= width else line[:width].rstrip() + "…"


def clipped(text: str, size: int) -> str:
    """Return at most `size` bytes, cut between words, with an ellipsis if there was more."""
    encoded = text.encode(errors="replace")
    if len(encoded) <= size:
        return text
    # One more byte shows whether the last word is whole.
    start = encoded[: max(size - len(_ELLIPSIS.encode()), 0) + 1].decode(errors="ignore")
    last_space = max(start.rfind(" "), start.rfind("\n"))
    # Some scripts have no spaces, and a very long word is better cut than lost.
    is_near = last_space > 0 and len(start[last_space:].encode()) <= _LONGEST_WORD
    return start[: last_space if is_near else -1].rstrip() + _ELLIPSIS


def quotes(part: str, text: str) -> bool:
    """Return whether `text` has `part`, which may have been clipped or put on one line."""
    kept = part.removesuffix(_ELLIPSIS)
    if "\n" in text and kept not in text:
        text = " ".join(text.split())
    start = text.find(kept)
    if start < 0 or _is_inside_word(text, start):
        return False
    return kept != part or not _is_inside_word(text, start + len(kept))


def _is_inside_word(text: str, position: int) -> bool:
    """Only ASCII counts, since some scripts put no space between words."""
    around = text[max(position - 1, 0) : position + 1]
    return 0 < position < len(text) and around.isascii() and around.isalnum()


def plural(number: int, noun: str = "memory") -> str:
    if number == 1:
        return f"1 {noun}"
    return f"{number:,} {noun[:-1]}ies" if noun.endswith("ry") else f"{number:,} {noun}s"


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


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


def _needed_of(invisible: re.Match[str]) -> str:
    """Return a run of invisible characters if it shapes a script or emoji, or else nothing."""
    text, start, end = invisible.string, invisible.start(), invisible.end()
    before, after = text[start - 1 : start], text[end : end + 1]
    if before == _BLACK_FLAG and invisible[0] in _FLAG_TAGS:
        return invisible[0]
    has_base = bool(before) and not (before + after).isascii()
    return invisible[0] if has_base and re.fullmatch(_SHAPING, invisible[0]) else ""
