"""`Memories.recall`: search, context, the index, and what the code says about memories."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from gitmemo.checks import Check
from gitmemo.errors import GitmemoError, InvalidError
from gitmemo.model.filters import Filter
from gitmemo.model.memory import Memory
from gitmemo.model.text import plural
from gitmemo.recall import search
from gitmemo.recall.embeddings import Embeddings, Progress
from gitmemo.recall.hits import BUDGET, Context, Hit
from gitmemo.recall.ranker import Rank, Request, Response
from gitmemo.store.query import Selection, selections
from gitmemo.store.workspace import Workspace

# A hook runs on every prompt, so each part is imported when it is first used.
if TYPE_CHECKING:
    from gitmemo.recall.embedder import Vectors
    from gitmemo.recall.overview import Section, Stats, Week
    from gitmemo.recall.ranker import Ranker
    from gitmemo.recall.staleness import Stale

__all__ = ["Context", "Hit", "Recall"]

_MAX_LIMIT = 1_000_000
_STALENESS_SECONDS = 0.5
_EVERY_ACTIVE = Filter()


class Recall:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self.embeddings = Embeddings(workspace)
        # Replace it to rank in another process, and fall back on `rank_here`.
        self.ranker: Rank = self.rank_here

    def rank_here(self, request: Request) -> Response:
        return self._local_ranker(request)

    def search(self, query: str, limit: int = 10, chosen: Filter = _EVERY_ACTIVE) -> list[Hit]:
        """An id or a citation is looked up. No query gives the most important recent memories."""
        if limit < 1:
            raise InvalidError("The limit must be at least 1.")
        limit = min(limit, _MAX_LIMIT)
        named = search.named(self._workspace, query) if chosen == _EVERY_ACTIVE else []
        if named and not search.may_be_word(query):
            return self._marked(named)
        with selections(self._workspace, chosen) as selected:
            hits = search.cited(selected, query) or self._found(selected, query, limit, chosen)
        if not _looks_elsewhere(chosen):
            hits = search.distinct(named + self._unshadowed(hits))
        return hits[:limit] if chosen.as_of else self._marked(hits[:limit])

    def completed(self, query: str) -> str:
        """For a search as one types: a last word that no memory has becomes its likeliest whole."""
        from gitmemo.recall.keywords import completed

        return completed([store.catalog for store in self._workspace.refresh()], query)

    def similar(
        self, text: str, limit: int = 5, chosen: Filter = _EVERY_ACTIVE, by_meaning: bool = True
    ) -> list[Hit]:
        """The nearest neighbours of a text. A score is a cosine, or else the share of its words."""
        with selections(self._workspace, chosen) as selected:
            workspace = self._workspace
            return search.ranked(
                workspace, self.ranker, selected, "similar", text, limit, by_meaning
            )[:limit]

    def sharing_words(self, memory: Memory, limit: int) -> list[Memory]:
        """Others that have its rarest words. It is quick, and gives up on a backlog."""
        from gitmemo.recall.keywords import sharing_words

        condition = self._workspace.recalled_condition()
        catalogs = (store.catalog for store in self._workspace.existing_stores)
        return [
            m for catalog in catalogs for m in sharing_words(catalog, *condition, memory, limit)
        ]

    def context(
        self,
        prompt: str | None = None,
        warnings: Sequence[str] = (),
        *,
        budget: int = BUDGET,
        paths: Sequence[str] = (),
        standing: bool = True,
        guess: bool = True,
        exclude: Collection[str] = (),
        include: Sequence[Memory] = (),
        filter: Filter = _EVERY_ACTIVE,
        explain: bool = False,
    ) -> Context:
        """What an agent should be told, in at most `budget` bytes.

        `paths` are files in play. Without `standing`, it holds only what is relevant. `exclude`
        names memories that the agent has seen, and `include` goes first among the relevant.
        Without `guess`, nothing is relevant unless there is a prompt or a path.
        """
        from gitmemo.recall import context

        workspace = self._workspace
        with selections(workspace, filter) as everything:
            selected = context.without(everything, exclude)
            always = context.standing_memories(workspace, selected) if standing else []
            disputes = context.disagreements(workspace, selected) if standing else []
            others = context.without(selected, context.sure_of_room(always, budget))
            hits = search.weighed(include, included=1.0)
            hits += self._relevant(others, prompt, paths, standing and guess)
        hits = search.distinct(self._unshadowed(hits))[: context.RANKED]
        return context.compose(always, disputes, hits, warnings, budget, self._reasons, explain)

    def index(self, progress: Progress | None = None) -> int:
        """Bring search wholly up to date, downloading the model if need be.

        Returns how many memories were embedded.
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
        self, memories: Sequence[Memory], progress: Progress | None = None
    ) -> Vectors | None:
        """A unit row for each stored memory, embedding what is new. None without a model.

        Scripts that the model cannot read are left out, so a row may be all zeros.
        """
        return self.embeddings.vectors(memories, progress)

    def stale(
        self, memories: Sequence[Memory] | None = None, seconds: float | None = None
    ) -> list[Stale]:
        """Of these, or of all recalled here, those whose files or identifiers have changed."""
        from gitmemo.recall.staleness import find_stale

        self._workspace.follow_checkout()
        if memories is None:
            memories = self._workspace.select(_EVERY_ACTIVE)
        return find_stale(self._workspace, memories, seconds)

    def confirm(self, reference: str) -> Memory:
        """Say that a memory is true of the code at HEAD. Its paths follow renames."""
        from gitmemo.store.edit import change_each

        memory = self._workspace.find(reference)
        return change_each(self._workspace, "confirm", [memory], self.confirmed)[0]

    def confirmed(self, memory: Memory) -> Memory:
        """As `confirm` would store it."""
        from gitmemo.recall.staleness import followed

        head = self._workspace.checkout.commit
        if head is None or self._workspace.is_inside_store:
            raise GitmemoError("There is no commit here to anchor it to.", "Run this in the code.")
        paths = next(map(followed, self.stale([memory])), memory.paths)
        return memory._replace(commit=head[:12], paths=paths)

    def tour(self, by: str = "type", chosen: Filter = _EVERY_ACTIVE) -> list[Section]:
        """The project's knowledge by "type" or by "category", the most important first."""
        from gitmemo.recall.overview import tour

        return tour(self._workspace.select(chosen), by, self.embeddings)

    def stats(self) -> Stats:
        from gitmemo.recall.overview import stats

        return stats(self._workspace)

    def weekly(self) -> Week:
        """What the last seven days' commits did."""
        from gitmemo.recall.overview import week

        return week(self._workspace)

    def checks(self, deep: bool) -> list[Check]:
        from gitmemo.recall.context import overflow

        checks = [self.embeddings.check(), *overflow(self._workspace)]
        if deep:
            stale = self.stale()
            detail = f"{plural(len(stale))} possibly stale."
            checks.append(
                Check("code", "warn", detail, "Run `gitmemo verify`.")
                if stale
                else Check("code", "pass", detail)
            )
        return checks

    @cached_property
    def _local_ranker(self) -> Ranker:
        from gitmemo.recall.ranker import Ranker

        return Ranker()

    def _found(
        self, selected: list[Selection], query: str, limit: int, chosen: Filter
    ) -> list[Hit]:
        if not query.strip():
            return search.foremost(selected, limit)
        if by_id := search.cited(selected, f"memo:{query}") if search.is_whole_id(query) else []:
            return by_id
        if chosen.as_of is None:
            return search.ranked(self._workspace, self.ranker, selected, "search", query, limit)
        try:  # These catalogs are about to be deleted, so no ranker may keep them open.
            return search.ranked(self._workspace, self.rank_here, selected, "search", query, limit)
        finally:
            self._local_ranker.close()

    def _relevant(
        self, selected: list[Selection], prompt: str | None, paths: Sequence[str], guess: bool
    ) -> list[Hit]:
        from gitmemo.recall import context

        asked = (prompt or "").strip()
        has_no_subject = not asked and not paths
        if has_no_subject and not guess:
            return []
        by_file = context.anchored(self._workspace, selected, asked, paths)
        if has_no_subject:
            return by_file + search.foremost(selected, context.RANKED, "NOT standing")
        if not asked:
            return by_file
        by_text = search.ranked(
            self._workspace, self.ranker, selected, "prompt", asked, context.RANKED
        )
        return search.cited(selected, asked) + context.blended(by_text, by_file)

    def _unshadowed(self, hits: list[Hit]) -> list[Hit]:
        return [hit for hit in hits if not self._workspace.is_shadowed(hit.memory)]

    def _marked(self, hits: list[Hit]) -> list[Hit]:
        reasons = self._reasons([hit.memory for hit in hits])
        return [hit._replace(stale=reasons.get(hit.memory.id)) for hit in hits]

    def _reasons(self, memories: Sequence[Memory]) -> dict[str, str]:
        if not any(memory.commit for memory in memories):
            return {}
        return {stale.memory.id: stale.reason for stale in self.stale(memories, _STALENESS_SECONDS)}


def _looks_elsewhere(chosen: Filter) -> bool:
    """Whether a filter asks for memories that a narrower namespace's key may hide in recall."""
    places = (chosen.scopes, chosen.branch, chosen.ids, chosen.all_projects)
    return any((*places, chosen.statuses, chosen.everything, chosen.as_of))
