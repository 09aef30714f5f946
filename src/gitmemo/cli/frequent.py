"""What the three most frequent commands do.

Typed with no option, they have nothing to parse, and run from here without click. Importing it
would be a third of their time.
"""

from collections.abc import Iterator, Sequence
from typing import Any

from gitmemo.cli.app import App, style
from gitmemo.cli.display import acknowledgement, summary
from gitmemo.model.filters import Filter
from gitmemo.model.memory import Memory
from gitmemo.model.text import one_line
from gitmemo.recall.hits import BUDGET, Hit

LIMIT = 10
_EVERY_ACTIVE = Filter()


def run_if_plain(app: App, arguments: Sequence[str]) -> bool:
    """False if the arguments are click's to parse."""
    name, *words = [argument for argument in arguments if argument != "--json"] or [""]
    is_plain = {"search": True, "remember": bool(words), "context": not words}.get(name)
    if not is_plain or name != arguments[0] or any(word.startswith("-") for word in words):
        return False
    app.wants_json = "--json" in arguments
    if name == "context":
        context(app)
    else:
        (search if name == "search" else remember)(app, " ".join(words))
    return True


def remember(app: App, text: str, **fields: Any) -> None:
    dreams = app.memories.dreams
    # git is still looking for hand edits, so finding these before the write costs no time.
    hints = dreams.related(Memory("", text))
    memory = app.memories.remember(text, **fields)
    app.answer(memory, acknowledgement("Pinned" if fields.get("pinned") else "Remembered", memory))
    for related in dreams.still_related(hints, memory):
        app.say(str(related))


def search(
    app: App, query: str, limit: int = LIMIT, chosen: Filter = _EVERY_ACTIVE, explain: bool = False
) -> None:
    hits = app.memories.search(query, limit, chosen)
    lines = (line for hit in hits for line in _described(hit, explain, chosen.all_projects))
    app.answer([hit.to_json(explain) for hit in hits], lines)
    if not hits and not app.wants_json:
        app.say("No memory matches.")


def context(app: App, prompt: str | None = None, budget: int = BUDGET, **options: Any) -> None:
    built = app.memories.context(prompt, budget=budget, **options)
    lines = [built.text] if built.text else []
    if built.explanation is not None:
        lines.append(f"{len(built.text.encode()):,} of {budget:,} bytes used.")
        lines += [f"{style(id_, 'yellow')}  {why}" for id_, why in built.explanation.items()]
    app.answer(built, lines)


def listed(memory: Memory, with_project: bool) -> str:
    project = f"  {one_line(memory.project)}" if with_project and memory.project else ""
    return summary(memory) + project


def _described(hit: Hit, explain: bool, with_project: bool) -> Iterator[str]:
    yield listed(hit.memory, with_project)
    indent = " " * (len(hit.memory.id) + 2)
    if hit.passage:
        yield f"{indent}… {one_line(hit.best_passage, 100)}"
    if hit.stale:
        yield f"{indent}{style('possibly stale:', 'red')} {hit.stale}"
    if explain:
        yield indent + style(hit.explanation, "dim")
