"""These rules find the few contradictions that wording alone makes nearly certain.

The two memories must say the same, word for word, apart from one value or one negation. Any other
contradiction is only a close pair, which a person or an agent has to judge.
"""

import re
from functools import lru_cache

from gitmemo.dream import english
from gitmemo.dream.duplicates import same_headings, words_of
from gitmemo.model.memory import Memory
from gitmemo.model.text import one_line

# A number may have a unit, and may be assigned. A date or a "#12" names a thing, and is no value.
_VALUE = re.compile(r"(\w+=)?(v?\d+(?:[.:,]\d+)*([a-z%]{0,3})|true|false)")
_SUBJECT_WORDS = 2
_RECORDS = ("event", "task")  # Two of these with different numbers are two things that happened.


def skeleton(words: list[str]) -> str:
    """Texts with different skeletons are never a certain contradiction."""
    return " ".join(map(_without_value, _affirmed(words)))


def contradiction(first: Memory, second: Memory) -> str | None:
    """Return why two memories cannot both be true, or None if that is in any doubt."""
    if not _have_one_subject(first, second):
        return None
    ours, theirs = words_of(first.text), words_of(second.text)
    if _affirmed(ours) == _affirmed(theirs):
        denials = sorted(sum(word in english.DENIALS for word in words) for words in (ours, theirs))
        return "one denies what the other says" if denials == [0, 1] else None
    # "Not on port 80" agrees with "not on port 81".
    if len(ours) != len(theirs) or not english.NEGATIONS.isdisjoint(ours + theirs):
        return None
    differing = [at for at in range(len(ours)) if ours[at] != theirs[at]]
    if len(differing) != 1 or _is_name(ours, differing[0]):
        return None
    one, other = ours[differing[0]], theirs[differing[0]]
    if not _are_rival_values(one, other):
        return None
    return f'a value differs: "{one_line(one, 40)}" and "{one_line(other, 40)}"'


def _have_one_subject(first: Memory, second: Memory) -> bool:
    """One sentence may hold differently under another title, key or path."""
    if first.type in _RECORDS or second.type in _RECORDS:
        return False
    if first.key and second.key and first.key.casefold() != second.key.casefold():
        return False
    if first.paths and second.paths and set(first.paths).isdisjoint(second.paths):
        return False
    return same_headings(first, second)


def _is_name(words: list[str], at: int) -> bool:
    """Return whether a number tells which thing is meant, as in "Worker 2 is slow" or "step 3"."""
    return at < _SUBJECT_WORDS or words[at - 1] in english.NUMBERED_THINGS


@lru_cache(maxsize=50_000)
def _without_value(word: str) -> str:
    return _VALUE.sub(r"\1#", word)


def _affirmed(words: list[str]) -> list[str]:
    return [word for word in words if word not in english.DENIALS and word not in ("do", "always")]


def _are_rival_values(one: str, other: str) -> bool:
    ours, theirs = _VALUE.fullmatch(one), _VALUE.fullmatch(other)
    if not ours or not theirs or ours[1] != theirs[1]:
        return False
    # Under other letters it may be the same amount, as 60s and 1m are, or a name, as 7zr is.
    if ours[3] != theirs[3]:
        return False
    short, long = sorted((ours[2], theirs[2]), key=len)
    # Version 16.2 is a version 16, and so is v16.
    return long.removeprefix("v").replace(",", "") != short and not long.startswith(f"{short}.")
