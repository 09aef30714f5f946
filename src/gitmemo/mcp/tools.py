"""The memory tools. A docstring is the tool's description, and a result is plain text."""

from collections.abc import Callable
from typing import Any, NamedTuple

from gitmemo import Memories
from gitmemo.agents import health, standing_orders
from gitmemo.errors import GitmemoError, InvalidError
from gitmemo.mcp import arguments, results
from gitmemo.model.filters import Filter
from gitmemo.model.memory import TEAM_SCOPES
from gitmemo.model.text import plural
from gitmemo.store.disputes import dispute_of


def save(memories: Memories, given: arguments.Save) -> str:
    """Save one durable memory, and get its id. The same text twice is one memory."""
    memory = standing_orders.save(memories, given.given("supersedes"), given.supersedes or ())
    related = memories.dreams.related(memory)
    return results.saved("Saved", memory) + results.related(related)


def search(memories: Memories, given: arguments.Search) -> str:
    """Find memories by words and by meaning, best first."""
    hits = memories.search(given.query, given.limit or 8, given.chosen(memories))
    return results.hits(hits) or "No memory matches. Try other words, or fewer filters."


def read(memories: Memories, given: arguments.Read) -> str:
    """Read one memory in full, with its fields and any rival versions."""
    return results.in_full(memories.get(given.id))


def list_(memories: Memories, given: arguments.List) -> str:
    """List memories, newest first."""
    chosen, start = given.chosen(memories), given.offset or 0
    found = memories.workspace.select(chosen, given.limit or 25, start)
    return (
        results.page(found, start, memories.workspace.count(chosen))
        or "There are no such memories."
    )


def update(memories: Memories, given: arguments.Update) -> str:
    """Correct a memory's text or fields, which are as in memory_save. A list replaces the old."""
    if not (changes := given.given("id")):
        raise InvalidError("There is nothing to change.", "Give the new text, or a field.")
    return results.saved("Updated", standing_orders.update(memories, given.id, changes))


def pin(memories: Memories, given: arguments.Pin) -> str:
    """Pin a memory or new text, so that every session is told it; or unpin. Only when the user
    asks: a project's pin reaches the whole team."""
    is_unpin = given.pinned is False
    if bool(given.id) == bool(given.text) or (is_unpin and not given.id):
        raise InvalidError("Give either an id or new text to pin, or an id to unpin.")
    if given.id and is_unpin:
        return results.saved("Unpinned", memories.unpin(given.id))
    if given.id:
        memory = memories.pin(given.id)
    else:
        memory = memories.remember(
            given.text or "", type="decision", scope=given.scope, pinned=True
        )
    reach = " It stands for the whole team: tell the user." if memory.scope in TEAM_SCOPES else ""
    return results.saved("Pinned", memory) + reach


def forget(memories: Memories, given: arguments.Forget) -> str:
    """Retire a memory that is wrong or out of date. The user can restore it."""
    return results.saved("Forgot", memories.forget(given.id, reason=given.reason)[0])


def resolve(memories: Memories, given: arguments.Resolve) -> str:
    """Settle a dispute as the user decides, with one of keep, both and text. With no choice, list
    the disputes and their versions."""
    if given.id is None or (given.keep is None and not given.both and given.text is None):
        return results.disputes(memories.team.conflicts()) or "There are no disputes."
    if given.text is not None:
        dispute = dispute_of(memories.workspace, memories.get(given.id))
        standing_orders.refuse_rewording(
            memories, dispute.memories, f"gitmemo resolve {dispute.ids[0]}"
        )
    kept = memories.team.resolve(given.id, given.keep, bool(given.both), given.text)
    return "\n".join(results.saved("Resolved, keeping", memory) for memory in kept)


def dream(memories: Memories, given: arguments.Dream) -> str:
    """Tidy memory. By itself it only shows the plan: duplicates to merge, old notes to prune, and
    reviews of likely contradictions."""
    from gitmemo.dream.plan import plan_lines

    dreams = memories.dreams
    if given.ids:
        involved = map(memories.get, given.ids) if given.text is not None else ()
        standing_orders.refuse_rewording(memories, involved, "gitmemo dream")
        outcome = dreams.decide(given.ids, given.keep, bool(given.both), given.text)
    elif given.keep or given.both or given.text:
        raise InvalidError("keep, both and text settle one review.", "Give its ids too.")
    elif given.apply:
        outcome = dreams.apply_unasked(dreams.plan())
    else:
        return results.fenced(plan_lines(dreams.plan())) + "\nNothing was changed."
    done = f"Made {outcome.summary}." if outcome.done else "Nothing was changed."
    return "\n".join([done, *outcome.skipped])


def sync(memories: Memories, _: arguments.Arguments) -> str:
    """Exchange memories with the team now. This also happens by itself."""
    if not memories.team.shared_stores:
        raise GitmemoError("These memories are not shared.", "The user can run `gitmemo share`.")
    synced = memories.sync()
    news = memories.team.announcements(keep=True)
    disputes = results.disputes(memories.team.conflicts())
    return "\n".join(filter(None, [results.synced(synced), results.fenced(news), disputes]))


def status(memories: Memories, _: arguments.Arguments) -> str:
    """Show the project, its memories' number, sharing, and anything that needs attention."""
    workspace = memories.workspace
    checks = [*memories.checks(), *health.checks(memories)]
    total = workspace.count(Filter())
    place = f"Project {workspace.project.id}" if workspace.project else "No project here"
    place += f", branch {workspace.branch}" if workspace.branch else ""
    lines = (f"{c.result} {c.name}: {c.detail} {c.fix}".rstrip() for c in checks)
    return "\n".join([f"{place}: {plural(total)}.", *lines])


class Tool(NamedTuple):
    run: Callable[[Memories, Any], str]
    arguments: type[arguments.Arguments]
    is_read_only: bool = False
    is_destructive: bool = False
    is_remote: bool = False


TOOLS = {
    "memory_save": Tool(save, arguments.Save),
    "memory_search": Tool(search, arguments.Search, is_read_only=True),
    "memory_read": Tool(read, arguments.Read, is_read_only=True),
    "memory_list": Tool(list_, arguments.List, is_read_only=True),
    "memory_update": Tool(update, arguments.Update, is_destructive=True),
    "memory_pin": Tool(pin, arguments.Pin, is_destructive=True),
    "memory_forget": Tool(forget, arguments.Forget, is_destructive=True),
    "memory_resolve": Tool(resolve, arguments.Resolve, is_destructive=True),
    "memory_dream": Tool(dream, arguments.Dream, is_destructive=True),
    "memory_sync": Tool(sync, arguments.Arguments, is_remote=True),
    "memory_status": Tool(status, arguments.Arguments, is_read_only=True),
}
