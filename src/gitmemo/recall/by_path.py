"""A memory is recalled with the files that its `paths` cover, or that define what it names."""

import os
import threading
from collections import defaultdict
from collections.abc import Sequence

from gitmemo.git.checkout import Checkout
from gitmemo.model import paths
from gitmemo.model.anchors import parts_of, subjects_of
from gitmemo.recall.hits import Hit
from gitmemo.recall.search import weighed
from gitmemo.store.catalog import Catalog
from gitmemo.store.query import Selection

_SCORE = 1.0
_PATTERN_SCORE = 0.8  # Naming a file exactly beats a wide pattern.


class _Patterns:
    """This holds the path patterns of one catalog, up to the row `last_row`."""

    def __init__(self, generation: str) -> None:
        self.generation = generation
        self.last_row = 0
        self.literals: dict[str, str] = {}
        # A memory stays listed under a pattern that it has lost, so callers check again.
        self.ids: dict[str, set[str]] = defaultdict(set)

    def follow(self, catalog: Catalog) -> None:
        known, self.last_row = self.last_row, catalog.last_row
        for memory_id, patterns in catalog.paths_after(known):
            for pattern in patterns:
                if pattern not in self.literals:
                    self.literals[pattern] = paths.longest_literal(pattern)
                self.ids[pattern].add(memory_id)


class PathIndex:
    """A PathIndex keeps each store's path patterns between questions. Threads may share it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._by_store: dict[str, _Patterns] = {}

    def about(self, selected: list[Selection], files: list[str]) -> list[Hit]:
        """Return the memories about places named from the root. Among equals, the newest lead."""
        hits = []
        for selection in selected if files else ():
            for memory in selection.with_ids(self._candidates(selection, files)):
                if matched := paths.concerned(memory.paths, files):
                    is_exact = not set(memory.paths).isdisjoint(matched)
                    [hit] = weighed([memory], path=_SCORE if is_exact else _PATTERN_SCORE)
                    hits.append(hit._replace(matched=matched))
        hits.sort(key=lambda hit: (hit.score, hit.memory.updated or "", hit.memory.id))
        return hits[::-1]

    def _candidates(self, selection: Selection, files: list[str]) -> list[str]:
        generation = selection.catalog.meta("generation")
        with self._lock:
            known = self._by_store.get(selection.store.folder)
            if known is None or known.generation != generation:
                known = self._by_store[selection.store.folder] = _Patterns(generation)
            known.follow(selection.catalog)
            possible = paths.possibly_concerning(known.literals, files)
            return list({memory_id for pattern in possible for memory_id in known.ids[pattern]})


def defined_in(selected: list[Selection], files: Sequence[str]) -> list[Hit]:
    """Return the memories that name what these files define. A rule goes by its paths alone."""
    found = [
        memory
        for selection in selected
        for file in files
        for memory in selection.anchored_in(file)
        if not memory.is_rule
        and any(place == file and parts_of(name)[0] for place, name in subjects_of(memory))
    ]
    found.sort(key=lambda memory: (memory.updated or "", memory.id), reverse=True)
    return weighed(found, anchor=_PATTERN_SCORE)


def files_in_play(checkout: Checkout, prompt: str, files: Sequence[str]) -> list[str]:
    """Return the files that are given, or named in the prompt."""
    named = paths.file_names(prompt)
    given = [*files, *filter(os.path.isabs, named)]
    relative = [*map(checkout.relative, given), *(name.removeprefix("./") for name in named)]
    return list(dict.fromkeys(relative))
