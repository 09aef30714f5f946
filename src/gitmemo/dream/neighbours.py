"""Finds the pairs of memories that are worth comparing, in bounded memory."""

import zlib
from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

Matrix = NDArray[np.float32]
# Rows, each with its nearness to some other row.
Near = list[tuple[int, float]]

WORD_DIMENSIONS = 256
NEIGHBOURS = 16
MIN_NEARNESS = 0.48
_BLOCK_CELLS = 10_000_000
_BLOCK_ROWS = 512


def count_words(terms: Iterable[str]) -> bytes:
    """A signed hash of the terms: the product of two of these estimates the terms they share."""
    counts = bytearray(WORD_DIMENSIONS)
    for term in terms:
        digest = zlib.crc32(term.encode())
        slot = digest % WORD_DIMENSIONS
        counts[slot] = (counts[slot] + (1 if digest >> 31 else -1)) % 256
    return bytes(counts)


def blend(word_counts: NDArray[np.int8], meanings: Matrix | None) -> Matrix:
    """Unit vectors in which words and meaning weigh the same, or words alone count."""
    parts: list[NDArray[np.generic]] = (
        [word_counts] if meanings is None else [word_counts, meanings]
    )
    vectors = np.concatenate(parts, axis=1, dtype=np.float32)
    for part in (*np.hsplit(vectors, [WORD_DIMENSIONS]), vectors):
        lengths = np.sqrt(np.einsum("ij,ij->i", part, part))
        part /= np.maximum(lengths, 1e-6)[:, None]
    return vectors


def nearest_earlier(
    vectors: Matrix, namespaces: NDArray[np.intp], pinned: NDArray[np.bool_], start: int
) -> Iterator[tuple[int, Near]]:
    """Each row from `start` on, with its nearest earlier rows: of its namespace, or pinned."""
    step = max(1, min(_BLOCK_ROWS, _BLOCK_CELLS // max(1, len(vectors))))
    for top in range(start, len(vectors), step):
        block = vectors[top : top + step] @ vectors[: top + step].T
        for row, nearness in enumerate(block, top):
            near = (nearness[:row] >= MIN_NEARNESS).nonzero()[0]
            if len(near) and not pinned[row]:
                near = near[(namespaces[near] == namespaces[row]) | pinned[near]]
            if len(near) > NEIGHBOURS:
                near = near[np.argpartition(nearness[near], -NEIGHBOURS)[-NEIGHBOURS:]]
            yield row, list(zip(near.tolist(), nearness[near].tolist(), strict=True))
