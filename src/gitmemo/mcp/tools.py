"""These are the memory tools. A docstring is a tool's description, and a result is plain text.

Memories in a result are fenced and attributed, as in a context.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from gitmemo import Hit, Memories, entry, fence, quoted
from gitmemo.errors import GitmemoError, InvalidError
from gitmemo.mcp import arguments
from gitmemo.model.anchors import subjects_of
from gitmemo.model.markup import opening, visible
from gitmemo.model.memory import HEADER_FIELDS, Memory
from gitmemo.model.text import plural

if TYPE_CHECKING:
    from gitmemo import Related, SyncResult

_HIT_WIDTH = 600
_LIST_WIDTH = 160
_REVIEW_WIDTH = 300
_REFERENCE = r"[^\s,]+"
_MAX_DISPUTES = 20
_MAX_READ = 20
_MAX_READ_BYTES = 48_000  # Hosts cut a much longer result, or put it in a file.
_MAX_LINES = 200


def save(memories: Memories, given: arguments.Save) -> str:
    """Save one durable memory, and get its id. The same text twice is one memory."""
    memory = memories.remember(**given.given())
    related = memories.recall.related(memory)
    return _saved_text(memories, "Saved", memory) + _related_text(memory, related)


def search(memories: Memories, given: arguments.Search) -> str:
    """Find memories by words and by meaning, best first."""
    hits = memories.search(given.query, given.limit or 8, given.chosen())
    return _hits_text(hits) or "No memory matches. Try other words, or fewer filters."


def read(memories: Memories, given: arguments.Read) -> str:
    """Read memories in full, such as those in the index that may bear on the task."""
    references = _references([given.id or "", *(given.ids or ())])
    found: dict[str, Memory] = {}
    errors: list[GitmemoError] = []
    for reference in references:
        try:
            memory = memories.get(reference)
            found[memory.id] = memory
        except GitmemoError as error:
            errors.append(error)
    if not found:
        raise errors[0]
    opened: list[Memory] = []
    left: list[Memory] = []
    room = _MAX_READ_BYTES
    for memory in found.values():
        room -= len(memory.text.encode())
        (left if room < 0 and opened else opened).append(memory)
    if left:
        errors.append(InvalidError(f"No room for {' '.join(m.id for m in left)}. Ask again."))
    memories.recall.note_opened(opened)
    stale = memories.recall.stale_reasons(opened)
    lines = [line for memory in opened for line in _in_full(memory, stale.get(memory.id))]
    return "\n".join([fence(lines), *(quoted(error.message) for error in errors)])


def list_(memories: Memories, given: arguments.List) -> str:
    """List memories, newest first."""
    chosen, start = given.chosen(), given.offset or 0
    found = memories.list(chosen, given.limit or 25, start)
    return _page_text(found, start, memories.count(chosen)) or "There are no such memories."


def update(memories: Memories, given: arguments.Update) -> str:
    """Correct a memory's text or fields, which are as in memory_save. A list replaces the old."""
    if not (changes := given.given("id")):
        raise InvalidError("There is nothing to change.", "Give the new text, or a field.")
    return _saved_text(memories, "Updated", memories.edit(given.id, **changes))


def confirm(memories: Memories, given: arguments.Confirm) -> str:
    """Say that memories marked as possibly stale are still true, once you have checked the code."""
    confirmed = memories.recall.confirm_all(_references(given.ids))
    return "\n".join(_saved_text(memories, "Confirmed", memory) for memory in confirmed)


def pin(memories: Memories, given: arguments.Pin) -> str:
    """Pin a memory or new text, so that every session is told it; or unpin. Only when the user
    asks."""
    is_unpin = given.pinned is False
    has_both, has_neither = given.id and given.text, not given.id and not given.text
    if has_both or has_neither or (is_unpin and not given.id):
        raise InvalidError("Give either an id or new text to pin, or an id to unpin.")
    if given.id and is_unpin:
        return _saved_text(memories, "Unpinned", memories.unpin(given.id))
    if given.id:
        memory = memories.pin(given.id)
    else:
        memory = memories.remember(
            given.text or "", type="decision", scope=given.scope, pinned=True
        )
    return _saved_text(memories, "Pinned", memory)


def share(memories: Memories, given: arguments.Share) -> str:
    """Give the team a change that waits for review. The user is asked, and sees the text."""
    memory = memories.inbox.confirm(given.id, given.text)
    return _saved_text(memories, "The user accepted it:", memory)


def forget(memories: Memories, given: arguments.Forget) -> str:
    """Retire a memory that is wrong or out of date. The user can restore it."""
    return _saved_text(memories, "Forgot", memories.forget(given.id, reason=given.reason)[0])


def resolve(memories: Memories, given: arguments.Resolve) -> str:
    """Settle a dispute as the user decides, with one of keep, both and text. With no choice, list
    the disputes and their versions."""
    if given.id is None or (given.keep is None and not given.both and given.text is None):
        return _disputes_text(memories) or "There are no disputes."
    kept = memories.team.resolve(given.id, given.keep, bool(given.both), given.text)
    return "\n".join(_saved_text(memories, "Resolved, keeping", memory) for memory in kept)


def dream(memories: Memories, given: arguments.Dream) -> str:
    """Tidy memory. By itself it only shows the plan: duplicates to merge, old notes to prune, and
    reviews of close or stale memories, for you to judge."""
    from gitmemo import plan_lines

    dreams = memories.dreams
    if given.skip:
        if given.ids or given.apply:
            raise InvalidError("skip takes a call of its own.")
        closed = dreams.skip_open([re.findall(_REFERENCE, ids) for ids in given.skip])
        done = f"Set {plural(len(given.skip) - len(closed), 'review')} aside, on this machine."
        left = [f"No review of exactly {', '.join(ids)} is open." for ids in closed]
        return "\n".join([done, *left])
    if given.ids:
        outcome = dreams.decide(given.ids, given.keep, bool(given.both), given.text)
    elif given.keep or given.both or given.text:
        raise InvalidError("keep, both and text settle one review.", "Give its ids too.")
    elif given.apply:
        outcome = dreams.apply_unasked(dreams.plan(related=False))
    else:
        plan = dreams.plan(skipped=bool(given.skipped))
        return _fenced(plan_lines(plan, width=_REVIEW_WIDTH)) + "\nNothing was changed."
    done = f"Made {outcome.summary}." if outcome.done else "Nothing was changed."
    return "\n".join([done, *outcome.skipped])


def sync(memories: Memories, _: arguments.Arguments) -> str:
    """Exchange memories with the team now. This also happens by itself."""
    if not memories.team.is_shared:
        raise GitmemoError("These memories are not shared.", "The user can run `gitmemo share`.")
    synced = memories.sync()
    news = memories.take_news(keep=True)
    disputes = _disputes_text(memories)
    return "\n".join(filter(None, [_synced_text(synced), _fenced(news), disputes]))


def status(memories: Memories, _: arguments.Arguments) -> str:
    """Show the project, its memories' number, sharing, and anything that needs attention."""
    found = memories.status()
    heading = f"Project {found.project}" if found.project else "No project here"
    if found.branch:
        heading += f", branch {found.branch}"
    lines = (
        quoted(visible(f"{c.result} {c.name}: {c.detail} {c.fix}".rstrip())) for c in found.checks
    )
    return "\n".join([f"{heading}: {plural(found.memories)}.", *lines])


class Tool(NamedTuple):
    run: Callable[[Memories, Any], str]
    arguments: type[arguments.Arguments]
    is_read_only: bool = False
    is_destructive: bool = False
    is_remote: bool = False
    needs_user: bool = False  # No setting of the host should let it run unasked.
    command: str = ""  # The user runs this for what the agent may not do.


TOOLS = {
    "memory_save": Tool(save, arguments.Save, is_destructive=True),
    "memory_search": Tool(search, arguments.Search, is_read_only=True),
    "memory_read": Tool(read, arguments.Read, is_read_only=True),
    "memory_list": Tool(list_, arguments.List, is_read_only=True),
    "memory_update": Tool(update, arguments.Update, is_destructive=True, command="edit"),
    "memory_confirm": Tool(confirm, arguments.Confirm, command="verify --confirm"),
    "memory_pin": Tool(pin, arguments.Pin, is_destructive=True),
    "memory_forget": Tool(forget, arguments.Forget, is_destructive=True, command="forget"),
    "memory_share": Tool(
        share, arguments.Share, is_destructive=True, is_remote=True, needs_user=True
    ),
    "memory_resolve": Tool(resolve, arguments.Resolve, is_destructive=True, command="resolve"),
    "memory_dream": Tool(dream, arguments.Dream, is_destructive=True, command="dream"),
    "memory_sync": Tool(sync, arguments.Arguments, is_remote=True),
    "memory_status": Tool(status, arguments.Arguments, is_read_only=True),
}


def _references(given: Sequence[str]) -> list[str]:
    references = re.findall(_REFERENCE, " ".join(given))
    if not 0 < len(references) <= _MAX_READ:
        raise InvalidError(f"Give from 1 to {_MAX_READ} ids.")
    return references


def _saved_text(memories: Memories, verb: str, memory: Memory) -> str:
    """Return what was done, and where the memory now is."""
    if memory.is_proposal and memories.inbox.file_of(memory):
        return f"Proposed {memory.citation}, as a file that goes with your pull request."
    if memory.is_proposal:
        description = memories.inbox.get(memory.id).description
        return (
            f"Proposed {memory.citation}. The team's memories are unchanged: it holds for this "
            f"user only, and waits in `gitmemo review`. To ask them now, call memory_share with "
            f"this id and text:\n{fence([quoted(description)])}"
        )
    line = f'{verb} {memory.citation} ({memory.type}, {memory.scope}): "{_line(memory.text)}"'
    return f"{line}\n{memories.team.whereabouts(memory)}"


def _related_text(saved: Memory, found: "Sequence[Related]") -> str:
    if not found:
        return ""
    lines = ["\nThe closest memories:", fence([entry(each.memory, each.excerpt) for each in found])]
    if any(each.is_replaceable for each in found):
        lines.append(
            f'If yours replaces or repeats one, call memory_update with id "{saved.id}" and '
            "supersedes [its id]. Otherwise do nothing."
        )
    for each in found:
        if each.is_likely_the_same and not each.is_replaceable:
            remedy = "tell the user, as it is pinned" if each.memory.pinned else "use memory_forget"
            lines.append(f"If {each.memory.id} is out of date, {remedy}.")
    return "\n".join(lines)


def _hits_text(found: Sequence[Hit]) -> str:
    def excerpt(hit: Hit) -> str | None:
        if len(hit.memory.text) <= _HIT_WIDTH:
            return None
        return f"{hit.best_passage[:_HIT_WIDTH]} (excerpt; memory_read has it all)"

    return fence([entry(hit.memory, excerpt(hit), hit.stale) for hit in found])


def _page_text(memories: Sequence[Memory], start: int, total: int) -> str:
    text = fence([entry(m, opening(m.title or m.text, _LIST_WIDTH)) for m in memories])
    end = start + len(memories)
    return f"{text}\n{total - end:,} more, from offset {end}." if total > end else text


def _in_full(memory: Memory, stale: str | None) -> list[str]:
    values = {name: getattr(memory, name) for name in HEADER_FIELDS if name not in ("id", "rivals")}
    values["anchors"] = tuple(
        sorted(f"{file}#{name}" for file, name in subjects_of(memory) if name)
    )
    if isinstance(links := memory.extra.get("links"), dict):
        values["links"] = tuple(f"{link} is {citation}" for link, citation in links.items())
    fields = [
        f"{name}: {', '.join(value) if isinstance(value, tuple) else value}"
        for name, value in values.items()
        if value
    ]
    rivals = [f"rival version by {rival.author}: {visible(rival.text)}" for rival in memory.rivals]
    details = map(quoted, [*map(visible, fields), *rivals])
    return [entry(memory, visible(memory.text), stale), *details]


def _disputes_text(memories: Memories) -> str:
    found, lines = memories.team.conflicts(), []
    memories.team.note_shown(found[:_MAX_DISPUTES])
    for dispute in found[:_MAX_DISPUTES]:
        lines.append(f"Dispute over the {dispute.kind} of {', '.join(dispute.ids)}:")
        for number, version in enumerate(dispute.versions, 1):
            lines.append(f"{number}. By {version.author}: {opening(version.text, _HIT_WIDTH)}")
    if rest := found[_MAX_DISPUTES:]:
        lines.append(f"And {plural(len(rest), 'more dispute')}.")
    return _fenced(lines)


def _synced_text(stores: "Sequence[SyncResult]") -> str:
    return "\n".join(
        f"Synced the {result.store} store: {plural(len(result.received))} received, "
        f"{plural(result.sent, 'commit')} sent."
        + (f" {result.pull_request.description}" if result.pull_request else "")
        for result in stores
    )


def _fenced(lines: Iterable[str]) -> str:
    """Fence lines that hold users' text. A long list is cut, but keeps the totals at its end."""
    kept = list(map(quoted, lines))
    if len(kept) > _MAX_LINES + 1:
        kept[_MAX_LINES:-1] = [f"… {len(kept) - _MAX_LINES - 1:,} more lines."]
    return fence(kept)


def _line(text: str) -> str:
    return quoted(opening(text))
