"""The command `dream` shows its plan, asks about the reviews, and applies what was agreed."""

from collections.abc import Iterable, Iterator, Sequence
from string import ascii_lowercase

import click

from gitmemo import Decision, Merge, Plan, Prune, Review, plan_lines, review_lines, summarise
from gitmemo.cli.app import App, style
from gitmemo.cli.options import command
from gitmemo.errors import GitmemoError
from gitmemo.model.text import plural

_LOOKS = {"- ": "red", "+ ": "green", "Merge: ": "bold", "Prune: ": "bold", "Review, ": "bold"}
_WHOLE_TEXT = 4_000
_SHORT_ANSWERS = {"s": "skip", "q": "quit"}  # `review` takes these too.


@command("dream", asks=True, for_agents=True)
@click.option("--dry-run", is_flag=True, help="Only show the plan.")
@click.option("--auto", is_flag=True, help="For a scheduler: as --yes, but never a large prune.")
@click.option("--model", is_flag=True, help="Ask your language model for advice on the reviews.")
@click.option(
    "--limit", type=click.IntRange(0), default=20, show_default=True, help="Reviews to print."
)
@click.option(
    "--related", is_flag=True, help="Also review the pairs that are only loosely related."
)
@click.option("--skipped", is_flag=True, help="Also bring back what you skipped.")
@click.option("--if-due", is_flag=True, hidden=True)
def dream(
    app: App,
    dry_run: bool,
    auto: bool,
    model: bool,
    limit: int,
    related: bool,
    skipped: bool,
    if_due: bool,
) -> None:
    """Merge duplicates, review contradictions, and prune what has run out.

    It shows its plan and asks. --yes makes the merges and prunes, and leaves the reviews for
    later. `gitmemo undo` takes a dream back.

    \b
    Examples:
      gitmemo dream --dry-run
      gitmemo dream --model
    """
    if dry_run and auto:
        raise click.UsageError("Choose --dry-run or --auto, not both.")
    dreams = app.memories.dreams
    if if_due:
        dreams.dream_if_due()
        return
    with app.progress() as progress:
        plan = dreams.plan(progress, skipped)
    # A program or a model can afford to go through every pair.
    if not (related or model or app.wants_json):
        if left_out := len(plan.reviews) - len(plan.likely_reviews):
            app.say(f"--related adds {plural(left_out, 'loosely related pair')}.")
        plan = plan._replace(reviews=plan.likely_reviews)
    if plan.skipped and not app.wants_json:
        app.say(f"--skipped brings back {plural(plan.skipped, 'skipped line')}.")
    if model:
        plan = dreams.advise(plan)
    if dry_run:
        app.answer(plan, _coloured(plan_lines(plan, limit)), page=True)
        return
    outcome = dreams.apply_unasked(plan) if auto else dreams.apply(plan, _agree(app, plan, limit))
    for sentence in outcome.skipped:
        app.warn(sentence)
    # With --auto nothing was shown, since it may hold back part of the plan.
    lines = list(plan_lines(outcome.of(plan), limit)) if auto else []
    if outcome.done:
        lines.append(f"Applied {outcome.summary}. `gitmemo undo` takes that back.")
    app.answer(outcome.of(plan), _coloured(lines))


def _agree(app: App, plan: Plan, limit: int) -> list[Decision]:
    """Show the plan, walk through its reviews at a terminal, and ask whether to go ahead."""
    walks = app.is_interactive and not app.says_yes
    shown = plan._replace(reviews=()) if walks and plan.reviews else plan
    walk_shows_all = walks and plan.reviews and not (plan.merges or plan.prunes)
    if (walks or not app.wants_json) and not walk_shows_all:
        text = _coloured(plan_lines(shown, limit))
        if app.wants_json:
            app.say(text)
        else:
            app.answer(None, text)
    decisions = list(_walk(app, plan.reviews)) if walks else []
    lines: list[Merge | Prune | Decision] = [*plan.merges, *plan.prunes, *decisions]
    if lines:
        app.confirm(f"Apply {summarise(lines)}?")
    return decisions


def _walk(app: App, reviews: Sequence[Review]) -> Iterator[Decision]:
    retired: set[str] = set()
    for number, review in enumerate(reviews, 1):
        if not retired.isdisjoint(review.ids):
            continue
        app.say(style(f"\n{number} of {plural(len(reviews), 'review')}", "dim"))
        app.say(_coloured(review_lines(review, _WHOLE_TEXT)))
        answer = _ask(app, review)
        if answer == "quit":
            return
        if isinstance(answer, Decision):
            retired.update(memory.id for memory in answer.retired)
            yield answer
        else:
            app.memories.dreams.skip([review])


def _ask(app: App, review: Review) -> Decision | str:
    """Ask until the answer is "skip", "quit" or a decision that passes the checks."""
    ready = _ready_answers(review)
    rewrite = "rewrite" if review.kind == "stale" else "merge"
    shown = [*ready, rewrite, "skip", "quit"]
    choices = click.Choice([*shown, *_SHORT_ANSWERS], case_sensitive=False)
    while True:
        question = "Still true?" if review.kind == "stale" else "Keep which?"
        question += f" ({', '.join(shown)})"
        typed = click.prompt(question, "skip", type=choices, err=True, show_choices=False)
        answer: str = _SHORT_ANSWERS.get(typed, typed)
        if answer in ("skip", "quit"):
            return answer
        decision = ready.get(answer) or Decision(review, text=click.prompt("New text", err=True))
        try:
            app.memories.dreams.check(decision)
        except GitmemoError as error:
            app.fail(error.message, error.hint)
        else:
            return decision


def _ready_answers(review: Review) -> dict[str, Decision]:
    if review.kind == "stale":
        return {"keep": Decision(review, review.ids), "forget": Decision(review)}
    letters = zip(ascii_lowercase, review.ids, strict=False)
    answers = {letter: Decision(review, (id_,)) for letter, id_ in letters}
    answers["both" if len(review.ids) == 2 else "all"] = Decision(review, review.ids)
    if review.advice:
        answers["model"] = Decision(review, review.advice.keep, review.advice.text)
    return answers


def _coloured(lines: Iterable[str]) -> str:
    coloured = []
    for line in lines:
        looks = [look for start, look in _LOOKS.items() if line.startswith(start)]
        coloured.append(style(line, looks[0]) if looks else line)
    return "\n".join(coloured)
