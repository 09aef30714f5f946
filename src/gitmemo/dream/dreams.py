"""Dreams is the part of the API for planning a dream, applying it, and having it run by itself."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from gitmemo import process
from gitmemo.errors import BusyError, GitmemoError, InvalidError
from gitmemo.model.progress import Progress, no_progress
from gitmemo.model.text import one_line, plural
from gitmemo.notices import Notice
from gitmemo.store.workspace import PublicPart, Workspace

# A session start comes through here, so the rest is imported when it is used.
if TYPE_CHECKING:
    from gitmemo.dream.apply import Outcome
    from gitmemo.dream.plan import Decision, Merge, PairKind, Plan, Prune, Review
    from gitmemo.dream.schedule import Schedule
    from gitmemo.recall.recall import Recall

# This many prunes are always allowed, so that `--auto` is of use in a small store.
_FEW_PRUNES = 5


class Dreams(PublicPart):
    """This is `Memories.dreams`."""

    def __init__(self, workspace: Workspace, recall: Recall) -> None:
        self._workspace = workspace
        self._recall = recall

    def plan(
        self, progress: Progress = no_progress, skipped: bool = False, related: bool = True
    ) -> Plan:
        """Return what a dream would do, on every branch. It changes no memory.

        With `skipped`, it also has the lines that were skipped before. Without `related`, it lacks
        the loosely related pairs, which are most of a large plan.
        """
        from gitmemo.dream.planning import gather_plan

        loosest: PairKind = "related" if related else "similar"
        plan = gather_plan(self._workspace, self._recall, progress, loosest)
        return plan if skipped else self.without_skipped(plan)

    def contradictions(self) -> list[Review]:
        """Return the plan's `contradictions`, which take far less work than all of it."""
        from gitmemo.dream.planning import gather_plan

        plan = gather_plan(self._workspace, self._recall, no_progress, "contradiction")
        return self.without_skipped(plan).contradictions

    def advise(self, plan: Plan) -> Plan:
        """Return the plan with the configured language model's advice on its first reviews."""
        from gitmemo.dream.advice import advise
        from gitmemo.llm import LanguageModel

        model = LanguageModel.configured(self._workspace.settings)
        if model is None:
            hint = "Choose one, as in `gitmemo config llm.provider claude`."
            raise GitmemoError("No language model is set.", hint)
        return plan._replace(reviews=advise(self._workspace, model, plan.reviews))

    def apply(self, plan: Plan, decisions: Sequence[Decision] = ()) -> Outcome:
        """Make the plan's merges and prunes. What changed since it was made is skipped."""
        from gitmemo.dream.apply import apply

        outcome = apply(self._workspace, [*plan.merges, *plan.prunes, *decisions])
        if self._workspace.has_memories():
            self._schedule.reset()
        return outcome

    def apply_unasked(self, plan: Plan, always_allowed: int = _FEW_PRUNES) -> Outcome:
        """Apply a plan, but spare restored memories, and never prune over a fifth of a store.

        Up to `always_allowed` prunes are made however small the store is.
        """
        from gitmemo.dream.apply import hold_back

        safe, held = hold_back(self._workspace, plan, always_allowed)
        outcome = self.apply(safe)
        return outcome._replace(skipped=[*held, *outcome.skipped])

    def decide(
        self,
        ids: Sequence[str],
        keep: str | None = None,
        both: bool = False,
        text: str | None = None,
    ) -> Outcome:
        """Settle the open review of these memories: keep one, keep all, or give a new text."""
        from gitmemo.dream.apply import apply
        from gitmemo.dream.plan import Decision

        choices = [choice for choice in (keep, both or None, text) if choice is not None]
        if len(choices) != 1:
            raise InvalidError("Choose one of: a memory to keep, both, or new text.")
        [review] = self.reviews_of([ids])
        kept = review.ids if both else ()
        if keep is not None:
            kept = (self._workspace.find(keep).id,)
        return apply(self._workspace, [Decision(review, kept, text)])

    def check(self, decision: Decision) -> None:
        """Raise if `apply` would refuse this decision."""
        from gitmemo.dream.apply import check_decision

        check_decision(self._workspace, decision)

    def skip(self, reviews: Sequence[Merge | Prune | Review]) -> None:
        """Leave these lines out of this machine's plans, until one of their memories changes."""
        from gitmemo.dream.skips import note_skipped

        note_skipped(self._workspace.state, reviews)

    def without_skipped(self, plan: Plan) -> Plan:
        """Return the plan without the lines that have been skipped by now."""
        from gitmemo.dream.skips import without_skipped

        return without_skipped(self._workspace.state, plan)

    def reviews_of(self, id_lists: Sequence[Sequence[str]]) -> list[Review]:
        """Return the open review of each list of memories, even if it was skipped."""
        found, closed = self._look_up(id_lists)
        if closed:
            message = f"No open review has exactly the ids {', '.join(closed[0])}."
            raise InvalidError(message, "`gitmemo dream` plans it again.")
        return found

    def skip_open(self, id_lists: Sequence[Sequence[str]]) -> list[list[str]]:
        """Skip the open review of each list of memories. Return the ids of those that have none."""
        found, closed = self._look_up(id_lists)
        self.skip(found)
        return closed

    def session_started(self) -> None:
        """Count the session, and start a dream if one is due."""
        if not self._workspace.settings["dream.auto"] or not self._workspace.has_memories():
            return
        schedule = self._schedule
        schedule.count(self._workspace.session)
        if schedule.is_due:
            process.start_job(self._workspace.checkout.folder, "dream", "--if-due")

    def dream_if_due(self) -> None:
        """Run the automatic dream, if it is due and no other is under way."""
        schedule = self._schedule
        with suppress(BusyError), schedule.locked():
            if not schedule.is_due:
                return
            # The reset comes first, so that a dream that fails is not retried at every session.
            schedule.reset()
            try:
                plan = self.plan(related=False)
                notice = _notice(plan, self.apply_unasked(plan, always_allowed=0))
            except (GitmemoError, OSError) as error:
                notice = f"The automatic dream failed: {error}"
            if notice:
                self._workspace.notices.post(Notice("dream", one_line(notice, 400)), limit=1)

    def _look_up(self, id_lists: Sequence[Sequence[str]]) -> tuple[list[Review], list[list[str]]]:
        """Return the open reviews of these lists of memories, and the ids of the other lists."""
        reviews = {frozenset(review.ids): review for review in self.plan(skipped=True).reviews}
        found, closed = [], []
        for ids in id_lists:
            wanted = frozenset(self._workspace.find(reference).id for reference in ids)
            if wanted in reviews:
                found.append(reviews[wanted])
            else:
                closed.append(sorted(wanted))
        return found, closed

    @property
    def _schedule(self) -> Schedule:
        from gitmemo.dream.schedule import Schedule

        return Schedule(self._workspace)


def _notice(plan: Plan, outcome: Outcome) -> str:
    sentences = list(outcome.skipped[:1])
    if outcome.done:
        sentences.insert(0, f"A dream made {outcome.summary}; `gitmemo log` lists them.")
    if reviews := plan.likely_reviews:
        sentences.append(f"`gitmemo dream` has {plural(len(reviews), 'review')} to decide.")
    return " ".join(sentences)
