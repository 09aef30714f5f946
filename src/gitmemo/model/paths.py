"""A memory's `paths` are file names, folders and patterns, read as lines of a .gitignore are."""

import functools
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from gitmemo.errors import InvalidError

_WILDCARD = r"[*?]+|\[[^\]]*\]|\\"
# Each wildcard multiplies the time that a failing match takes, and patterns come from a remote.
_MAX_WILDCARDS = 5
_MAX_ALTERNATIVES = 100
_MAX_BRACED_LENGTH = 500
_MAX_NAMES = 50
_EVERY_FILE = frozenset(("*", "**", "**/*", "/**", "./**", ".", "./", "/"))
# Web frameworks name their routes app/[id]/page.tsx, app/(shop)/ and routes/$id.tsx.
_ROUTE = r"(?<=/)(?:\[\[?[\w.-]+\]\]?|\([\w.-]+\)|\$(?=[a-z]))"
_FILE_NAME = rf"(?<![\w./@+-])(?:[\w./@+-]|{_ROUTE}){{1,300}}(?![\w./@+-])"


def matching(patterns: Sequence[str], files: Collection[str]) -> list[str]:
    """Return the `files` that the patterns cover. A later `!pattern` takes files out again."""
    found: dict[str, None] = {}
    for pattern in patterns:
        for plain in alternatives(pattern.removeprefix("!")):
            for file in _matching(plain.removeprefix("./"), files):
                if pattern.startswith("!"):
                    found.pop(file, None)
                else:
                    found[file] = None
    return list(found)


@functools.lru_cache(maxsize=4096)
def alternatives(pattern: str) -> tuple[str, ...]:
    """Return the patterns that braces stand for, as in *.{ts,tsx}. Too many stay as they are."""
    if not _has_braces(pattern) or len(pattern) > _MAX_BRACED_LENGTH:
        return (pattern,)
    import bracex

    try:
        unspaced = pattern.replace(", ", ",")
        return tuple(bracex.expand(unspaced, keep_escapes=True, limit=_MAX_ALTERNATIVES))
    except bracex.ExpansionLimitException:
        return (pattern,)


def check_limits(pattern: str) -> None:
    """Refuse a pattern that would never match, since matching it could take too long."""
    if "," in pattern.partition("{")[2] and alternatives(pattern) == (pattern,):
        raise InvalidError(
            f"A path's braces must pair up, and stand for at most {_MAX_ALTERNATIVES} patterns.",
            field="paths",
        )
    # Brackets may be meant as they stand, as in app/[id]/page.tsx, and then match in any number.
    if any(len(re.findall(r"[*?]+", plain)) > _MAX_WILDCARDS for plain in alternatives(pattern)):
        raise InvalidError(f"A path may have at most {_MAX_WILDCARDS} wildcards.", field="paths")


def concerned(patterns: Sequence[str], places: Collection[str]) -> list[str]:
    """Return the places that the patterns cover or, failing that, that hold what one names."""
    plain = [each for pattern in patterns for each in alternatives(pattern)]
    return matching(patterns, places) or [
        place
        for place in places
        if place == "."
        or any(p.lstrip("/").startswith(f"{place}/") or p.endswith(f"/{place}") for p in plain)
        or (is_pattern(place) and matching([place], plain))
    ]


def narrow_down(patterns: Sequence[str]) -> bool:
    """Return whether the patterns confine a memory to some of the files."""
    return _EVERY_FILE.isdisjoint(patterns) and not all(p.startswith("!") for p in patterns)


def longest_literal(pattern: str) -> str:
    """Return the longest piece without a wildcard. Every file that the pattern covers has it."""
    if _has_braces(pattern):
        pattern = f"{pattern.partition('{')[0]}*{pattern.rpartition('}')[2]}"
    pieces = re.split(_WILDCARD, pattern.removeprefix("!").removeprefix("./").strip("/"))
    return max(pieces, key=len).strip("/")


def possibly_concerning(literals: Mapping[str, str], places: Collection[str]) -> Collection[str]:
    """Quickly leave out patterns that concern no place. `literals` has their `longest_literal`."""
    if any(place == "." or "*" in place for place in places):
        return literals.keys()
    joined = "\n".join(places)
    found = {pattern for pattern, literal in literals.items() if literal in joined}
    for place in places:
        found.update([pattern for pattern in literals if place in pattern or "{" in pattern])
    return found


def plain(path: str) -> str:
    """Return a path without the ./ or / that ties it to the checkout's root."""
    return path.removeprefix("./").lstrip("/")


def is_pattern(path: str) -> bool:
    return _has_braces(path) or re.search(_WILDCARD, path) is not None


def is_sweeping(pattern: str) -> bool:
    """Return whether a pattern, such as ** or *.py, is tied to no folder or file."""
    if pattern.startswith("!"):
        return False
    starts = (plain(p).partition("/")[0] for p in alternatives(pattern))
    return any(start in ("", ".") or is_pattern(start) for start in starts)


def file_names(text: str) -> list[str]:
    """Return the words of a text that could name a file or a folder."""
    # Most of a long text is words that could be no name, and the pattern is slow.
    likely = [word for word in text.split() if "." in word or "/" in word or "file" in word]
    words = (word.rstrip(".") for word in re.findall(_FILE_NAME, " ".join(likely)))
    is_name = re.compile(r"[^/]/|\.[A-Za-z]\w*$|^[A-Z][a-z]+file$").search
    names = dict.fromkeys(word for word in words if is_name(word) and "//" not in word)
    return list(names)[:_MAX_NAMES]


def _has_braces(pattern: str) -> bool:
    """A template's folder, such as {{name}}, has no comma and is meant as it stands."""
    return "," in pattern.partition("{")[2].rpartition("}")[0]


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
