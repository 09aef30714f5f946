"""A memory's `paths` are file names, folders and patterns, read as lines of a .gitignore are."""

import functools
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

_WILDCARD = r"[*?]+|\[[^\]]*\]|\\"
# Each wildcard multiplies the time that a failing match takes, and patterns come from a remote.
_MAX_WILDCARDS = 5
_MAX_NAMES = 50
# Web frameworks name their routes app/[id]/page.tsx, app/(shop)/ and routes/$id.tsx.
_ROUTE = r"(?<=/)(?:\[\[?[\w.-]+\]\]?|\([\w.-]+\)|\$(?=[a-z]))"
_FILE_NAME = rf"(?<![\w./@+-])(?:[\w./@+-]|{_ROUTE}){{1,300}}(?![\w./@+-])"


def matching(patterns: Sequence[str], files: Collection[str]) -> list[str]:
    """Return the `files` that the patterns cover. A later `!pattern` takes files out again."""
    found: dict[str, None] = {}
    for pattern in patterns:
        for file in _matching(pattern.removeprefix("!").removeprefix("./"), files):
            if pattern.startswith("!"):
                found.pop(file, None)
            else:
                found[file] = None
    return list(found)


def concerned(patterns: Sequence[str], places: Collection[str]) -> list[str]:
    """Return the places that the patterns cover or, failing that, that hold what one names."""
    return matching(patterns, places) or [
        place
        for place in places
        if place == "."
        or any(p.lstrip("/").startswith(f"{place}/") or p.endswith(f"/{place}") for p in patterns)
        or ("*" in place and matching([place], patterns))
    ]


def longest_literal(pattern: str) -> str:
    """Return the longest piece without a wildcard. Every file that the pattern covers has it."""
    pieces = re.split(_WILDCARD, pattern.removeprefix("!").removeprefix("./").strip("/"))
    return max(pieces, key=len).strip("/")


def possibly_concerning(literals: Mapping[str, str], places: Collection[str]) -> Collection[str]:
    """Quickly leave out patterns that concern no place. `literals` has their `longest_literal`."""
    if any(place == "." or "*" in place for place in places):
        return literals.keys()
    joined = "\n".join(places)
    found = {pattern for pattern, literal in literals.items() if literal in joined}
    for place in places:
        found.update([pattern for pattern in literals if place in pattern])
    return found


def is_pattern(path: str) -> bool:
    return re.search(_WILDCARD, path) is not None


def is_sweeping(pattern: str) -> bool:
    """Return whether a pattern, such as ** or *.py, is tied to no folder or file."""
    if pattern.startswith("!"):
        return False
    first = pattern.removeprefix("./").lstrip("/").partition("/")[0]
    return first in ("", ".") or is_pattern(first)


def file_names(text: str) -> list[str]:
    """Return the words of a text that could name a file or a folder."""
    words = (word.rstrip(".") for word in re.findall(_FILE_NAME, text))
    is_name = re.compile(r"[^/]/|\.[A-Za-z]\w*$|^[A-Z][a-z]+file$").search
    names = dict.fromkeys(word for word in words if is_name(word) and "//" not in word)
    return list(names)[:_MAX_NAMES]


def _matching(pattern: str, files: Collection[str]) -> Iterable[str]:
    # Importing pathspec takes longer than a search does, so it sees only files that could match.
    pieces = re.split(_WILDCARD, pattern.strip("/"))
    longest = longest_literal(pattern)
    name = f"/{pattern.strip('/')}/"
    is_rooted = "/" in pattern.rstrip("/")
    for file in (file for file in files if longest in file):
        place = f"/{file}/"
        is_literal = place.startswith(name) if is_rooted else name in place
        if is_literal or (
            1 < len(pieces) <= _MAX_WILDCARDS + 1 and _spec(pattern).match_file(file)
        ):
            yield file


@functools.cache
def _spec(pattern: str) -> Any:
    from pathspec import GitIgnoreSpec

    try:
        return GitIgnoreSpec.from_lines([pattern])
    except (ValueError, re.error):
        return GitIgnoreSpec.from_lines([])
