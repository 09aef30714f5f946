"""This module finds the function that a memory describes in plain words, among its files."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import TypeVar

from gitmemo.code import syntax
from gitmemo.code.files import Files
from gitmemo.code.gist import stems_of

_MOST_FILES_READ, _MOST_FILES_PARSED = 60, 2
_LEAST_SHARED = 3
_USUAL_STEMS = 160  # A text with many more has some of any memory's words by chance.

_Key = TypeVar("_Key")


def described_function(
    files: Files, candidates: Sequence[str], stems: frozenset[str]
) -> tuple[str, str] | None:
    """Return the file and name of the function that has most of a memory's rarer words."""
    parsed = list(filter(syntax.can_parse, candidates))
    if len(parsed) > _MOST_FILES_READ:
        return None
    texts = {file: stems_of(f"{file} {files.text(file) or ''}") & stems for file in parsed}
    functions = {}
    for file in _most_alike(texts, stems)[:_MOST_FILES_PARSED]:
        outline = files.outline(file)
        for each in outline.definitions if outline else ():
            if outline and each.kind == "function":
                source = " ".join(outline.lines[each.lines.start - 1 : each.lines.stop - 1])
                functions[file, each.name] = stems_of(f"{each.name} {source}")
    best = next(iter(_most_alike(functions, stems)), None)
    return best if best and len(functions[best] & stems) >= _LEAST_SHARED else None


def _most_alike(texts: Mapping[_Key, frozenset[str]], stems: frozenset[str]) -> list[_Key]:
    counts = Counter(stem for text in texts.values() for stem in text & stems)

    def likeness(key: _Key) -> float:
        rarities = [math.log(1 + len(texts) / counts[stem]) for stem in texts[key] & stems]
        return math.fsum(rarities) / (_USUAL_STEMS + len(texts[key]))

    return sorted(texts, key=likeness, reverse=True)
