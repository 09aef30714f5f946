"""Cutting a long memory into passages, each short enough to be about one thing."""

import re
from collections.abc import Iterator

from gitmemo.model.memory import Memory

PASSAGE_LENGTH = 340  # About 60 English words.
SENTENCE_END = r"(?<=[.!?])\s+|(?<=[。！？])|\n+"


def searchable_text(memory: Memory) -> str:
    """What a memory says. A title that only repeats the text is left out."""
    headings = (memory.title, memory.description)
    return "\n".join(
        [*(line for line in headings if line and line not in memory.text), memory.text]
    )


def passages(text: str) -> list[str]:
    """Runs of whole sentences, of about equal size."""
    if len(text) < PASSAGE_LENGTH * 1.5:
        return [text]
    sentences = [piece for sentence in re.split(SENTENCE_END, text) for piece in _bounded(sentence)]
    sizes = [len(sentence) for sentence in sentences]
    total, position = sum(sizes), 0
    groups: list[list[str]] = [[] for _ in range(max(1, round(total / PASSAGE_LENGTH)))]
    for sentence, size in zip(sentences, sizes, strict=True):
        groups[(position + size // 2) * len(groups) // total].append(sentence)
        position += size
    return [" ".join(group) for group in groups if group] or [""]


def _bounded(sentence: str) -> Iterator[str]:
    """Pieces of a sentence that has no end in sight, cut at spaces where it has any."""
    for piece in re.finditer(
        rf"\S.{{0,{PASSAGE_LENGTH}}}(?!\S)|\S{{1,{PASSAGE_LENGTH}}}", sentence
    ):
        yield piece[0]
