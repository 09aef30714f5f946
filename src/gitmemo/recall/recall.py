"""Recall is the part of the API for search, context, the index, and what the code says."""

from __future__ import annotations

import os
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Literal

from gitmemo.errors import BusyError, GitmemoError, InvalidError
from gitmemo.model.filters import Filter
from gitmemo.model.memory import Memory, is_generated_id
from gitmemo.model.progress import Progress, no_progress
from gitmemo.model.text import plural
from gitmemo.recall import search
from gitmemo.recall.by_path import PathIndex
from gitmemo.recall.embeddings import Embeddings
from gitmemo.recall.hits import MOST_PAGED, STALE_SECONDS, Hit
from gitmemo.state import STALENESS_LOCK
from gitmemo.store.query import Selection
from gitmemo.store.usage import Use
from gitmemo.store.workspace import PublicPart, Workspace

# A hook runs on every prompt, so each part is imported when it is first used.
if TYPE_CHECKING:
    from gitmemo.code.evidence import CodeChange
    from gitmemo.recall.closeness import Meanings
    from gitmemo.recall.context import Contexts
    from gitmemo.recall.embedder import Vectors
    from gitmemo.recall.overview import Facet, Section, Stats, Week
    from gitmemo.recall.ranker import Ranker
    from gitmemo.recall.related import Related
    from gitmemo.recall.staleness import Result, Stale


_MAX_LIMIT = 1_000_000
_EVERY_ACTIVE = Filter()
# A search may embed this many passages before it answers: a few fresh memories for a hook, and
# about a second's work for anyone else.
_QUICK_ALLOWANCE = 6
_ALLOWANCE = 256
_SPARE = 2  # Some of the ranked memories may turn out to be shadowed.
# The page searches at each key, and a program may search in a loop. Neither should spend calls.
_RERANKED_SOURCES = ("cli", "hook", "mcp")
_COMMAND_SOURCES = ("cli", "shell")


class Recall(PublicPart):
    """This is `Memories.recall`."""

    def __init__(
        self, workspace: Workspace, ranker: Ranker | None = None, by_path: PathIndex | None = None
    ) -> None:
        self._workspace = workspace
        self._ranker = ranker
        self._by_path = by_path or PathIndex()
        self.embeddings = Embeddings(workspace)

    def search(
        self, query: str, limit: int = 10, chosen: Filter = _EVERY_ACTIVE, skip: int = 0
    ) -> list[Hit]:
        """Search the memories, or look up an id or a citation.

        An empty query gives the most important recent memories.
        """
        if limit < 1:
            raise InvalidError("The limit must be at least 1.")
        hits = self._best(query, min(limit, _MAX_LIMIT), chosen)
        if skip > 0:
            # A deeper search ranks more candidates, which would push the first page's along.
            hits = search.distinct(hits + self._best(query, MOST_PAGED, chosen))[:MOST_PAGED]
            hits = hits[skip : skip + limit]
        return hits if chosen.as_of else self._marked(hits)

    def completed(self, query: str) -> str:
        """Complete a half-typed last word to the likeliest word that the memories have."""
        from gitmemo.recall.keywords import completed

        return completed([store.catalog for store in self._workspace.refresh()], query)

    def similar(
        self, text: str, limit: int = 5, chosen: Filter = _EVERY_ACTIVE, by_meaning: bool = True
    ) -> list[Hit]:
        """Return the memories nearest to a text. A score is a cosine, or else a share of words."""
        with self._workspace.selections(chosen) as selected:
            return self._ranked(selected, "similar", text, limit, by_meaning)[:limit]

    def related(self, memory: Memory) -> list[Related]:
        """Return the few recalled memories that are closest to one that was just saved."""
        from gitmemo.recall.related import find_related

        # Loading the model would take a command longer than all its other work.
        spares_model = self._ranker is None and self._workspace.source in _COMMAND_SOURCES
        return find_related(self._workspace, memory, self._nearest, spares_model)

    def contexts(self, whole: Collection[str] = (), listed: Collection[str] = ()) -> Contexts:
        """Return the maker of contexts for an agent that has these memories whole or listed."""
        from gitmemo.recall.context import Contexts, Sources

        sources = Sources(self._matches, self.stale_reasons, self._by_path, self.former_paths)
        return Contexts(self._workspace, sources, whole, listed)

    def files_being_changed(self) -> list[str]:
        """Return the files changed in the checkout or on its branch, if any memory has paths."""
        from gitmemo.git.merged_branches import files_being_changed

        workspace = self._workspace
        if not workspace.code_root or not any(s.catalog.has_paths() for s in workspace.refresh()):
            return []
        changed = files_being_changed(workspace.checkout)
        return [os.path.join(workspace.code_root, file) for file in changed]

    def use_of(self, memory: Memory) -> Use:
        """Return how often agents on this machine were given it, opened it and cited it."""
        return self.uses_of([memory])[memory.id]

    def uses_of(self, memories: Sequence[Memory]) -> dict[str, Use]:
        ids = [memory.id for memory in memories]
        return dict.fromkeys(ids, Use()) | self._workspace.usage.of(ids)

    def used_count(self) -> int:
        """Return how many memories agents on this machine have used, in any project."""
        return self._workspace.usage.size()

    def is_overridden(self, memory: Memory) -> bool:
        """Return whether a narrower scope has a value for its key, which agents get instead."""
        return memory.is_active and self._workspace.is_shadowed(memory)

    def note_opened(self, memories: Sequence[Memory]) -> None:
        """Count that an agent asked to read these memories."""
        self._workspace.usage.note("opened", [memory.id for memory in memories])

    def index(self, progress: Progress = no_progress) -> int:
        """Bring search wholly up to date, downloading the model if need be.

        Return how many memories were embedded.
        """
        self._workspace.refresh()
        self.index_keywords()
        self.embeddings.fetch()
        return self.embeddings.embed_backlog(progress)

    def index_keywords(self) -> None:
        """Make the last write searchable now, and not at the next search."""
        from gitmemo.recall.keywords import follow

        for store in self._workspace.existing_stores:
            follow(store.catalog)

    def vectors(
        self, memories: Sequence[Memory], progress: Progress = no_progress
    ) -> Vectors | None:
        """Return a unit row for each stored memory, embedding new ones, or None without a model.

        Scripts that the model cannot read are left out, so a row may be all zeros.
        """
        return self.embeddings.vectors(memories, progress)

    def stale(
        self, memories: Sequence[Memory] | None = None, seconds: float | None = None
    ) -> list[Stale]:
        """Return the memories whose code has changed, among these or all recalled here."""
        return [stale for result in self.check(memories, seconds) if (stale := result.stale)]

    def check(
        self, memories: Sequence[Memory] | None = None, seconds: float | None = None
    ) -> list[Result]:
        """Return the anchors of each memory that is about the code, and what became of them."""
        from gitmemo.recall.staleness import check

        workspace = self._workspace
        workspace.follow_checkout()
        if memories is None:
            recalled = map(workspace.recalled_in, workspace.refresh())
            memories = [memory for selection in recalled for memory in selection.about_code()]
        return check(workspace, memories, seconds)

    def evidence(self, memory: Memory) -> list[CodeChange]:
        """Return each definition that makes a memory stale, as it was then and as it is now."""
        from gitmemo.code.evidence import code_changes

        for result in self.check([memory]):
            if result.anchors and (stale := result.stale):
                root = self._workspace.code_root or ""
                return code_changes(root, memory, result.anchors, stale.findings)
        return []

    def check_in_background(self) -> None:
        """Check every memory, so that hooks find the results. This is the job that they start."""
        with suppress(BusyError), self._workspace.state.lock(STALENESS_LOCK, 1):
            self.check()

    def stale_reasons(
        self, memories: Sequence[Memory], seconds: float = STALE_SECONDS
    ) -> dict[str, str]:
        """Say why each is possibly stale, as far as can be told within `seconds`."""
        if not any(memory.commit or memory.anchors for memory in memories):
            return {}
        return {stale.memory.id: stale.reason for stale in self.stale(memories, seconds)}

    def former_paths(self, files: Sequence[str]) -> list[str]:
        """Return the paths under which memories know files that have since been renamed."""
        from gitmemo.recall.moves import former_paths

        return former_paths(self._workspace, files, self.stale_reasons)

    def confirm(self, reference: str) -> Memory:
        """Say that a memory is true of the code as it is now. Its paths follow renames."""
        return self.confirm_all([reference])[0]

    def confirm_all(self, references: Sequence[str]) -> list[Memory]:
        from gitmemo.store.edit import change_each

        memories = list(map(self._workspace.find, references))
        return change_each(self._workspace, "confirm", memories, self.confirmed)

    def confirmed(self, memory: Memory) -> Memory:
        """Return the memory as `confirm` would store it."""
        from gitmemo.model.anchors import with_earlier_states
        from gitmemo.store.anchoring import anchored

        if self._workspace.code_root is None:
            raise GitmemoError("There is no code here to anchor it to.", "Run this in the code.")
        paths = next((result.followed_paths for result in self.check([memory])), memory.paths)
        [new] = anchored(self._workspace, [memory._replace(paths=paths)])
        return new._replace(anchors=with_earlier_states(new.anchors, memory.anchors))

    def tour(self, by: str = "type", chosen: Filter = _EVERY_ACTIVE) -> list[Section]:
        """Group the project's knowledge by "type" or by "category", the most important first."""
        from gitmemo.recall.overview import tour

        return tour(self._workspace.select(chosen), by, self.embeddings)

    def stats(self) -> Stats:
        from gitmemo.recall.overview import stats

        return stats(self._workspace)

    def counts(self, facet: Facet, chosen: Filter = _EVERY_ACTIVE) -> dict[str, int]:
        """Count the chosen memories by "type", "scope", "author" or "tag"."""
        from gitmemo.recall.overview import counts

        with self._workspace.selections(chosen) as selected:
            return counts(selected, facet)

    def weekly(self) -> Week:
        """Return what the commits of the last seven days did."""
        from gitmemo.recall.overview import week

        return week(self._workspace)

    def _best(self, query: str, limit: int, chosen: Filter) -> list[Hit]:
        named = search.named(self._workspace, query) if chosen == _EVERY_ACTIVE else []
        if named and not search.may_be_word(query):
            return named
        with self._workspace.selections(chosen) as selected:
            hits = search.cited(selected, query) or self._found(selected, query, limit)
        if not _looks_elsewhere(chosen):
            hits = search.distinct(named + self._unshadowed(hits))
        return hits[:limit]

    def _ranked(
        self,
        selected: list[Selection],
        kind: Literal["search", "prompt", "similar"],
        text: str,
        limit: int,
        by_meaning: bool = True,
        known: Collection[str] = (),
    ) -> list[Hit]:
        if not selected:
            return []
        from gitmemo.recall.ranker import Question, Ranker

        workspace = self._workspace
        is_hurried = workspace.source == "hook" or kind == "similar"
        allowance = _QUICK_ALLOWANCE if is_hurried else _ALLOWANCE
        question = Question(kind, text, limit + _SPARE, allowance, known)
        embedder = self.embeddings.embedder() if by_meaning else None
        self._ranker = self._ranker or Ranker()
        hits, backlog = self._ranker.rank(selected, question, embedder)
        if backlog and not selected[0].catalog.is_in_memory:
            self.embeddings.embed_in_background()
        if backlog and not is_hurried:
            workspace.warn(f"{plural(backlog)} can be found only by keywords for now.")
        may_rerank = kind != "similar" and workspace.source in _RERANKED_SOURCES
        sure = [hit for hit in hits if hit.doubt is None]
        if may_rerank and len(sure) > 1 and workspace.settings["search.rerank"]:
            from gitmemo.recall.rerank import reranked

            return reranked(workspace, text, sure) + hits[len(sure) :]
        return hits

    def _nearest(self, selected: list[Selection], memory: Memory, others: list[Memory]) -> Meanings:
        if (embedder := self.embeddings.embedder()) is None:
            return []
        from gitmemo.recall.ranker import Ranker

        self._ranker = self._ranker or Ranker()
        meanings, backlog = self._ranker.nearest(selected, memory, others, embedder)
        if backlog and not selected[0].catalog.is_in_memory:
            self.embeddings.embed_in_background()
        return meanings

    def _found(self, selected: list[Selection], query: str, limit: int) -> list[Hit]:
        if not query.strip():
            return search.foremost(selected, limit)
        if is_generated_id(query) and (by_id := search.cited(selected, f"memo:{query}")):
            return by_id
        return self._ranked(selected, "search", query, limit)

    def _matches(
        self, selected: list[Selection], prompt: str, wanted: int, known: Collection[str]
    ) -> list[Hit]:
        return self._ranked(selected, "prompt", prompt, wanted, known=known)

    def _unshadowed(self, hits: list[Hit]) -> list[Hit]:
        return [hit for hit in hits if not self._workspace.is_shadowed(hit.memory)]

    def _marked(self, hits: list[Hit]) -> list[Hit]:
        reasons = self.stale_reasons([hit.memory for hit in hits])
        return [hit._replace(stale=reasons.get(hit.memory.id)) for hit in hits]


def _looks_elsewhere(chosen: Filter) -> bool:
    """Return whether a filter asks for memories that a narrower namespace's key may hide."""
    namespaces = (chosen.scopes, chosen.branch, chosen.ids, chosen.all_projects)
    return any((*namespaces, chosen.statuses, chosen.everything, chosen.as_of))
