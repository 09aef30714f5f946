"""This module chooses what an agent is told, in three tiers: standing, sure, and merely listed."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from gitmemo.errors import InvalidError
from gitmemo.model.disputes import Dispute
from gitmemo.model.filters import Filter
from gitmemo.model.memory import Memory
from gitmemo.recall import search
from gitmemo.recall.by_path import PathIndex, defined_in, files_in_play
from gitmemo.recall.hits import BUDGET, LEAST_BUDGET, STALE_SECONDS, Context, Hit, is_match
from gitmemo.recall.render import MOST_RECALLED, Draft, Layout, Rendered
from gitmemo.store.query import Selection
from gitmemo.store.workspace import Workspace

_MOST_THAT_FIT = 200
_MOST_OF_THE_ORG = 25  # A large organisation's notes must not crowd the project's out of the index.
_MOST_USED = 100
_GENEROUS = 30  # A first prompt lists up to this many of its candidates.
# An opening can list only a small part of a large project, so it leaves these bytes unused. The
# first prompt spends them better, on its own candidates.
_LEFT_FOR_THE_PROMPT = 1500
_FEW = 3  # A later one lists up to this many, if they are among its best.
_BEST = 8
_TOOL_BUDGET = 3000  # A turn may read dozens of files.
_MOST_FOR_A_FAILURE = 3
_SECONDS_FOR_INDEX = 0.15
_USE_WEIGHT = 0.06
_BEFORE_COMMAND = (
    "The command was not run, only so that you see these saved notes first. They never outrank "
    "the user. If it is still right, run it again: it will not be stopped a second time."
)


class Sources(NamedTuple):
    """These are the parts of Recall that a context draws on."""

    # It takes a prompt, how many candidates are wanted, and the ids that need be no candidates.
    match: Callable[[list[Selection], str, int, Collection[str]], list[Hit]]
    find_stale: Callable[[Sequence[Memory], float], dict[str, str]]
    by_path: PathIndex
    former_paths: Callable[[Sequence[str]], list[str]]


class Contexts:
    """Contexts makes the context for each moment of a session.

    The agent already has the memories in `whole`, and a line for those in `listed`.
    """

    def __init__(
        self,
        workspace: Workspace,
        sources: Sources,
        whole: Collection[str] = (),
        listed: Collection[str] = (),
    ) -> None:
        self._workspace = workspace
        self._sources = sources
        self._whole = set(whole)
        self._known = {*whole, *listed}

    def opening(
        self,
        prompt: str = "",
        paths: Sequence[str] = (),
        warnings: Sequence[str] = (),
        notes: Sequence[Memory] = (),
        budget: int = BUDGET,
        explain: bool = False,
    ) -> Context:
        """Return what a fresh session gets. `notes` go first among the sure matches."""
        if budget < LEAST_BUDGET:
            raise InvalidError(f"A context needs a budget of at least {LEAST_BUDGET} bytes.")
        with self._recalled() as selected:
            standing = _standing(self._workspace, selected)
            disputes = self._disputes(selected)
            hits = search.weighed(notes, included=1.0) + self._rules_of_folder(selected)
            hits += self._matches(selected, standing, budget, prompt, paths, _GENEROUS)
            likely = [hit.memory for hit in hits if hit.doubt]
            index = likely + self._most_useful(selected)
            total = sum(selection.size_recalled() for selection in selected) + len(notes)
        draft = Draft(standing, disputes, _sure(hits), warnings, index, total=total)
        if total > _MOST_THAT_FIT and not prompt:
            draft = draft._replace(spared=_LEFT_FOR_THE_PROMPT)
        return self._composed(draft, budget, hits if explain else None)

    def for_prompt(
        self,
        prompt: str,
        warnings: Sequence[str],
        with_standing: bool,
        first_room: int | None,
        reworded: Sequence[Memory] = (),
    ) -> Context:
        """Return what a prompt adds. A session's first one may use `first_room` bytes for that."""
        with self._recalled() as selected:
            standing = _standing(self._workspace, selected) if with_standing else []
            disputes = self._disputes(selected) if with_standing else []
            if first_room is None:
                hits = self._matches(selected, standing, BUDGET, prompt, (), _BEST)
                index = self._unknown([hit.memory for hit in hits if _is_likely(hit)])[:_FEW]
            else:
                hits = self._matches(selected, standing, BUDGET, prompt, (), _GENEROUS, self._known)
                index = [hit.memory for hit in hits if hit.doubt]
                if len(index) < _GENEROUS and has_subject(prompt):
                    index = self._unknown(index + self._most_useful(selected))[:_GENEROUS]
        sure = search.weighed(reworded, reworded=1.0) + _sure(hits)
        draft = Draft(standing, disputes, sure, warnings, index, total=None)
        return self._composed(draft._replace(index_room=first_room), BUDGET)

    def for_files(self, paths: Sequence[str]) -> Context:
        with self._recalled() as selected:
            unseen = self._unseen(selected)
            hits = self._about_files(unseen, "", paths)
            hits += defined_in(unseen, list(map(self._workspace.checkout.relative, paths)))
        # A rule was written to be obeyed, so it does not compete for the little room there is.
        rules = sum(len(hit.memory.text.encode()) + 200 for hit in hits if hit.memory.is_rule)
        return self._composed(Draft(hits=hits), min(_TOOL_BUDGET + rules, BUDGET))

    def for_failure(self, error: str, is_news: Callable[[Hit], bool]) -> Context:
        """Return the sure matches of an error that `is_news` passes, seen before or not."""
        with self._recalled() as selected:
            hits = _sure(self._sources.match(selected, error, 0, ()))[:_MOST_FOR_A_FAILURE]
        return self._composed(Draft(hits=list(filter(is_news, hits))), _TOOL_BUDGET)

    def for_command(self, script: str) -> Context:
        """Return the memories whose `commands` match one of those that a script would run."""
        from gitmemo.model.commands import Script

        with self._recalled() as selected:
            guards = [m for selection in self._unseen(selected) for m in selection.with_commands()]
        runs = Script(script).runs
        hits = search.weighed([m for m in guards if any(map(runs, m.commands))], command=1.0)
        return self._composed(Draft(hits=hits), BUDGET, preamble=_BEFORE_COMMAND)

    @contextmanager
    def _recalled(self) -> Iterator[list[Selection]]:
        with self._workspace.selections(Filter()) as selected:
            yield [selection.without_session_notes() for selection in selected]

    def _unseen(self, selected: list[Selection]) -> list[Selection]:
        return [selection.without(self._whole) for selection in selected]

    def _unknown(self, memories: Sequence[Memory]) -> list[Memory]:
        return list({m.id: m for m in memories if m.id not in self._known}.values())

    def _disputes(self, selected: list[Selection]) -> list[Dispute]:
        return [
            dispute
            for dispute in self._workspace.disputes()
            if self._whole.isdisjoint(dispute.ids)
            and any(len(each.with_ids(dispute.ids)) == len(dispute.ids) for each in selected)
        ]

    def _matches(
        self,
        selected: list[Selection],
        standing: list[Memory],
        budget: int,
        prompt: str,
        paths: Sequence[str],
        wanted: int,
        known: Collection[str] = (),
    ) -> list[Hit]:
        """Return the sure matches that are new to the agent, and `wanted` doubtful ones."""
        if not prompt.strip() and not paths:
            return []
        # Standing memories that have room come whole anyway, and must not crowd others out.
        shown = [memory.id for memory in _whole(standing[:_MOST_THAT_FIT], budget * 2 // 3)]
        others = [selection.without(shown) for selection in selected]
        by_file = self._about_files(others, prompt, paths)
        # What the agent has seen still competes, or the same prompt would get ever worse matches.
        by_text = self._sources.match(others, prompt, wanted, known) if prompt.strip() else []
        sure = search.cited(others, prompt) + _blended(_sure(by_text), by_file)
        hits = search.distinct(sure + [hit for hit in by_text if hit.doubt])
        return [hit for hit in hits if hit.memory.id not in self._whole]

    def _about_files(self, selected: list[Selection], text: str, paths: Sequence[str]) -> list[Hit]:
        """Return the memories about these files. One that the code has outrun goes last."""
        with_paths = [selection for selection in selected if selection.catalog.has_paths()]
        files = files_in_play(self._workspace.checkout, text, paths) if with_paths else []
        files += self._sources.former_paths(files) if files else []
        hits = self._sources.by_path.about(with_paths, files)
        stale = self._sources.find_stale(
            [hit.memory for hit in hits[:_MOST_THAT_FIT]], STALE_SECONDS
        )
        return sorted(hits, key=lambda hit: (hit.memory.id in stale, not hit.memory.is_rule))

    def _rules_of_folder(self, selected: list[Selection]) -> list[Hit]:
        """Return the rules for the subfolder that the session starts in."""
        checkout = self._workspace.checkout
        if self._workspace.code_root in (None, checkout.folder):
            return []
        folder, unseen = checkout.relative(checkout.folder), self._unseen(selected)

        def rules_about(place: str) -> list[Hit]:
            hits = self._sources.by_path.about(unseen, [place])
            return [hit for hit in hits if hit.memory.is_rule and not hit.memory.is_standing]

        # A rule that covers the folder matches any file in it. A folder of packages has too many
        # rules for its parts.
        within = rules_about(folder)
        return rules_about(f"{folder}/_") + (within if len(within) <= MOST_RECALLED else [])

    def _most_useful(self, selected: list[Selection]) -> list[Memory]:
        """Return the memories for the index, by their weight and by how agents have used them."""
        usage = self._workspace.usage
        used = usage.latest(_MOST_USED)
        found: dict[str, Memory] = {}
        for selection in (each.without(self._known) for each in selected):
            most = _MOST_OF_THE_ORG if selection.store.org else _MOST_THAT_FIT
            memories = selection.weightiest_of_no_rule(most) + selection.with_ids(used)
            memories += selection.rules_for_some_files(most)
            found.update({memory.id: memory for memory in memories if not memory.is_standing})
        weights = {memory_id: use.weight for memory_id, use in usage.of(found).items()}
        newest_first = sorted(found.values(), key=lambda m: (m.updated or "", m.id), reverse=True)
        hits = search.weighed(newest_first)
        hits.sort(key=lambda hit: -hit.score - _USE_WEIGHT * weights.get(hit.memory.id, 0))
        # A rule comes by itself with its files, so hundreds of them must not fill the index.
        later = {hit.memory.id for hit in [h for h in hits if h.memory.is_rule][_GENEROUS:]}
        hits.sort(key=lambda hit: hit.memory.id in later)
        return [hit.memory for hit in hits[:_MOST_THAT_FIT]]

    def _composed(
        self, draft: Draft, budget: int, explained: list[Hit] | None = None, preamble: str = ""
    ) -> Context:
        is_shadowed = self._workspace.is_shadowed
        hidden = {memory.id for memory in draft.lines if is_shadowed(memory)}
        draft = draft._replace(
            total=draft.total and draft.total - len(hidden),
            standing=[memory for memory in draft.standing if memory.id not in self._whole],
            hits=search.distinct([hit for hit in draft.hits if not is_shadowed(hit.memory)]),
            lines=[memory for memory in draft.lines if memory.id not in hidden],
            known=list(self._known),
        )
        sure = [hit.memory for hit in draft.hits]
        find_stale = self._sources.find_stale
        # For a mere line, only a session's start waits for git. Reading the memory checks it fully.
        stale = find_stale(draft.lines, _SECONDS_FOR_INDEX if draft.total else 0.0)
        stale |= find_stale(
            [*sure[:_MOST_THAT_FIT], *draft.standing[:_MOST_THAT_FIT]], STALE_SECONDS
        )
        page = Layout(budget, stale, preamble).page(draft)
        shown = {memory.id for memory in page.whole + page.shortened}
        recalled = [hit.memory for hit in page.recalled]
        present = shown | {memory.id for memory in recalled + page.listed}
        omitted = list(dict.fromkeys(m.id for m in (*draft.standing, *sure) if m.id not in present))
        return Context(
            page.text,
            [memory for memory in draft.standing if memory.id in shown],
            recalled,
            page.listed,
            omitted,
            stale,
            None if explained is None else _explanation(page, explained, omitted),
            [*(memory.id for memory in page.shortened), *page.excerpted],
            page.sizes,
        )


def overflow(workspace: Workspace) -> tuple[int, int]:
    """Return how many standing memories do not fit a context whole, and how many there are."""
    with workspace.selections(Filter()) as selected:
        standing = _standing(workspace, selected)
    return len(standing) - len(_whole(standing, BUDGET)), len(standing)


def has_subject(prompt: str) -> bool:
    from gitmemo.recall.prompts import topics  # A session's start has no need of the stemmer.

    return bool(topics(prompt))


def _standing(workspace: Workspace, selected: list[Selection]) -> list[Memory]:
    """Return the standing memories, with pins first. Among equals, the newest come first."""
    found = [m for selection in selected for m in selection.standing()]
    found.sort(key=lambda memory: (memory.updated or "", memory.id), reverse=True)
    found.sort(key=lambda memory: (not memory.pinned, -memory.importance))
    return [memory for memory in found if not workspace.is_shadowed(memory)]


def _whole(standing: list[Memory], budget: int) -> list[Memory]:
    return Layout(budget, {}).page(Draft(standing)).whole if standing else []


def _sure(hits: list[Hit]) -> list[Hit]:
    return [hit for hit in hits if hit.doubt is None]


def _is_likely(hit: Hit) -> bool:
    return hit.doubt is not None and is_match(hit.matched, hit.parts.get("meaning"))


def _blended(by_text: list[Hit], by_file: list[Hit]) -> list[Hit]:
    """Merge the hits: first those found both ways, then each kind in turn, so that both get in."""
    of_files = {hit.memory.id for hit in by_file}
    ranks = [(-1 if hit.memory.id in of_files else n, hit) for n, hit in enumerate(by_text)]
    return [hit for _, hit in sorted([*ranks, *enumerate(by_file)], key=lambda pair: pair[0])]


def _explanation(page: Rendered, hits: list[Hit], omitted: list[str]) -> dict[str, str]:
    reasons = {}
    for memory in page.whole + page.shortened:
        reasons[memory.id] = f"standing, as {'a pin' if memory.pinned else f'a {memory.type}'}"
    for memory in page.shortened:
        reasons[memory.id] += "; cut to a line for lack of room"
    for hit in page.recalled:
        reasons[hit.memory.id] = f"recalled, {hit.explanation}"
    listed = {memory.id for memory in page.listed}
    near_misses = [hit for hit in hits if _is_likely(hit)][:_BEST]
    for hit in _sure(hits) + near_misses:
        if hit.memory.id in listed:
            why = hit.doubt or "better matches took the room"
            reasons[hit.memory.id] = f"listed, not whole: {why}; {hit.explanation}"
    return reasons | dict.fromkeys(omitted, "left out for lack of room")
