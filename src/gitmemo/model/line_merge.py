"""Three-way merge of text by whole lines.

Unlike git's, it joins edits to neighbouring lines, which are most edits in a short memory.
"""

import re
from collections import Counter
from difflib import SequenceMatcher

_Edit = tuple[int, int, tuple[str, ...]]  # Replace base[start:end] with these lines.

# Matching is quadratic in how often lines repeat. Above this many pairs, the text is a dispute.
_MAX_MATCHING_PAIRS = 1_000_000


def merge_lines(base: str, ours: str, theirs: str) -> str | None:
    """Both sides' edits, or None where they touch the same lines."""
    if base in (ours, theirs) or ours == theirs:
        return theirs if ours == base else ours
    lines = base.split("\n")
    merged: list[str] = []
    position, last_start = 0, -1
    for start, end, replacement in sorted(_edits(lines, ours) | _edits(lines, theirs)):
        if start < position or start == end == last_start:
            return None
        merged += [*lines[position:start], *replacement]
        position, last_start = end, start
    return "\n".join(merged + lines[position:])


def marker_line(text: str) -> int | None:
    """Where git's own merge left a conflict. One in a code block is being talked about."""
    opening = re.search("^<{7} ", text, re.MULTILINE)
    if not opening or text.count("```", 0, opening.start()) % 2:
        return None
    is_closed = re.search("^>{7} ", text[opening.end() :], re.MULTILINE)
    return text.count("\n", 0, opening.start()) + 1 if is_closed else None


def _edits(base: list[str], text: str) -> set[_Edit]:
    lines = text.split("\n")
    repeats = Counter(lines)
    if sum(repeats[line] for line in base) > _MAX_MATCHING_PAIRS:
        return {(0, len(base), tuple(lines))}
    matcher = SequenceMatcher(None, base, lines, autojunk=False)
    edits: set[_Edit] = set()
    for action, start, end, new_start, new_end in matcher.get_opcodes():
        new = lines[new_start:new_end]
        if action == "replace" and end - start == len(new):
            edits |= {(start + n, start + n + 1, (line,)) for n, line in enumerate(new)}
        elif action != "equal":
            edits.add((start, end, tuple(new)))
    return edits
