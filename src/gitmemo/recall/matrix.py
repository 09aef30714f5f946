"""Passage vectors in memory, and their likeness to a query."""

import itertools
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from gitmemo.recall.embedder import Vectors, unit
from gitmemo.recall.scoring import Similarity


class Matrix:
    """Each content has a position, and a run of rows: one for each of its passages."""

    def __init__(self) -> None:
        self.positions: dict[int, int] = {}
        self.contents: list[int] = []
        self.bounds = np.zeros(1, np.intp)
        self._room: Vectors = np.zeros((0, 0), np.float32)

    @property
    def rows(self) -> Vectors:
        return self._room[: self.bounds[-1]]

    def extend(
        self, contents: Sequence[int], counts: Sequence[int], vectors: NDArray[np.int8]
    ) -> None:
        start, end = self.bounds[-1], self.bounds[-1] + len(vectors)
        if end > len(self._room):  # Spare rows let one new memory in without copying all others.
            room = np.empty((end + end // 4, vectors.shape[1]), np.float32)
            if start:
                room[:start] = self.rows
            self._room = room
        self._room[start:end] = vectors
        unit(self._room[start:end])
        self.positions.update(zip(contents, itertools.count(len(self.contents))))
        self.contents += contents
        self.bounds = np.concatenate([self.bounds, start + np.cumsum(counts)])

    def wholes(self, contents: Sequence[int]) -> Vectors:
        """One vector for each content: the mean of its passages."""
        positions = np.array([self.positions[content] for content in contents], np.intp)
        starts, ends = self.bounds[positions], self.bounds[positions + 1]
        vectors = self.rows[starts]
        for long in np.flatnonzero(ends - starts > 1):
            vectors[long] = unit(self.rows[starts[long] : ends[long]].sum(0))
        return vectors


class Comparison:
    """A query beside every passage of a matrix. `baseline` is the cosine that counts as nothing."""

    def __init__(self, matrix: Matrix, query: Vectors, baseline: float) -> None:
        self._matrix = matrix
        self._query = query
        self._baseline = baseline
        self._cosines = self._rescaled(matrix.rows @ query)
        self._best = self._cosines
        if len(self._cosines) > len(matrix.contents):
            self._best = np.maximum.reduceat(self._cosines, matrix.bounds[:-1])

    def nearest(self, limit: int, among: Sequence[int] | None = None) -> list[int]:
        """The contents with the nearest passages, in no order."""
        known = self._matrix.positions
        positions = np.arange(len(self._best))
        if among is not None:
            positions = np.unique(np.array([known[c] for c in among if c in known], np.intp))
        if len(positions) > limit:
            positions = positions[np.argpartition(self._best[positions], -limit)[-limit:]]
        return [self._matrix.contents[position] for position in positions.tolist()]

    def similarity(self, content: int) -> Similarity | None:
        position = self._matrix.positions.get(content)
        if position is None:
            return None
        start, end = self._matrix.bounds[position : position + 2].tolist()
        cosines = self._cosines[start:end].tolist()
        if len(cosines) == 1:
            return Similarity(cosines, cosines[0])
        whole = unit(self._matrix.rows[start:end].sum(0))
        return Similarity(cosines, float(self._rescaled(whole @ self._query)))

    def _rescaled(self, cosines: Vectors) -> Vectors:
        return (cosines - self._baseline) / (1 - self._baseline)
