"""The user is told each change to what steers their agents, whole, and other news.

A change is found by comparing the memories with what the user last saw, so it does not matter how
it came: by a sync, by plain git, by hand or by an agent.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from gitmemo.git.objects import EMPTY_TREE
from gitmemo.model.markup import as_visible
from gitmemo.model.memory import Memory, derived_id
from gitmemo.model.steering import is_pin, steering_mark
from gitmemo.model.text import one_line, plural
from gitmemo.model.wording import origin_of, whole
from gitmemo.notices import NEWS, Notice
from gitmemo.state import PRINTED_NEWS
from gitmemo.store import seen
from gitmemo.store.store import Store
from gitmemo.store.workspace import Workspace

_MAX_WARNINGS = 10
# Finding who made a change takes a walk through history. Beyond these limits, nobody is named.
_MAX_LOOKED_UP = 300
_MAX_COMMITS = 1000


class Announcement(NamedTuple):
    store: Store
    id: str
    before: str | None  # This and `after` are the memory's `steering_mark`.
    after: str | None

    @property
    def is_of_pin(self) -> bool:
        return is_pin(self.before) or is_pin(self.after)


class StandingChange(NamedTuple):
    """A StandingChange is what a person is told of a memory that steers their agents."""

    id: str
    what: str  # These are words such as "Changed pin".
    memory: Memory | None = None  # It is None if the memory is gone for good.
    people: tuple[str, ...] = ()  # Their commits changed what an agent is told of it.
    origin: str = ""  # It is as in a LogEntry.
    before: Memory | None = None  # The memory was like this when the user last saw it.

    def __str__(self) -> str:
        memory = self.memory
        if memory is None:
            return f"{self.what}: the standing memory [memo:{self.id}]"
        is_unsaid = self.origin and not memory.is_agents
        remarks = origin_of(memory) + (f" ({self.origin})" if is_unsaid else "")
        who = " and ".join(map(one_line, self.people)) or "someone"
        return f"{self.what} from {who}{remarks}: {whole(memory)}"


class _Step(NamedTuple):
    author: str
    origin: str
    before: Memory | None
    after: Memory | None


def unseen(workspace: Workspace) -> list[Announcement]:
    """Return the changes that the user has yet to see, as last refreshed."""
    return [
        announcement
        for store in workspace.existing_stores
        for announcement in changes_since(workspace, store, seen.announced(store))
    ]


def changes_since(
    workspace: Workspace, store: Store, before: Mapping[str, str]
) -> list[Announcement]:
    """Return how the store's steering memories differ from the marks `before`, pins first."""
    after = store.catalog.steering()
    ids = {id_ for id_, _ in before.items() ^ after.items()}
    if not store.is_teams and ids:
        ids -= {m.id for m in store.catalog.with_ids(ids) if not workspace.belongs_here(m)}
    found = [Announcement(store, id_, before.get(id_), after.get(id_)) for id_ in sorted(ids)]
    return sorted(found, key=lambda change: not change.is_of_pin)


def described(announcements: list[Announcement]) -> Iterator[StandingChange]:
    steps = {
        store: _steps(store, [each.id for each in announcements if each.store is store])
        for store in {announcement.store for announcement in announcements}
    }
    return (_described(each, steps[each.store][each.id]) for each in announcements)


def worded(announcements: list[Announcement]) -> Iterator[str]:
    return map(str, described(announcements))


def note_told(announcements: list[Announcement], is_read: bool = False) -> None:
    """Record that the user was told. Unless they have marked it as read, it stays in the news."""
    for store in {announcement.store for announcement in announcements}:
        own = [announcement for announcement in announcements if announcement.store is store]
        if is_read:
            seen.note_read(store, {each.id for each in own})
        else:
            seen.note_unread(store, {each.id: each.before for each in own})
        seen.note_announced(store, {each.id: each.after for each in own})


def postpone_warnings(workspace: Workspace) -> None:
    """Keep a background sync's warnings as notices. Every command reports broken files anyway."""
    problems = {p for store in workspace.existing_stores for p in store.catalog.problems().values()}
    for warning in workspace.take_warnings():
        if warning not in problems:
            workspace.notices.post(Notice("sync", warning), limit=_MAX_WARNINGS)


@contextmanager
def telling_news(
    workspace: Workspace,
    keep: bool = False,
    room: float = float("inf"),
    also: Sequence[Announcement] = (),
) -> Iterator[list[str]]:
    """Yield the news. It counts as told unless that fails or `keep` is set.

    A change is told whole or not at all. What does not fit `room` characters waits for next time.
    """
    workspace.refresh()
    notices = workspace.notices.waiting(*NEWS)
    changes = list({(a.store, a.id): a for a in [*also, *unseen(workspace)]}.values())
    room -= sum(len(notice.text) for notice in notices)
    told, lines = [], []
    for change, text in zip(changes, worded(changes), strict=True):
        if len(text) <= room:
            told.append(change)
            lines.append(text)
            room -= len(text) + len("gitmemo: \n")
        elif told:
            break
    if left := len(changes) - len(told):
        more = plural(left, "more change" if told else "change")
        lines.append(f"`gitmemo status` shows {more} to standing memories.")
    yield lines + [notice.text for notice in notices]
    if not keep:
        note_told(told)
        workspace.notices.dismiss(notices)


def unrepeated(workspace: Workspace, news: list[str]) -> list[str]:
    """Return what is new of the news since a script or an agent was last given it."""
    marks = {line: derived_id(line) for line in news}
    printed = workspace.state.read(PRINTED_NEWS, [])
    if printed != list(marks.values()):
        workspace.state.write(PRINTED_NEWS, list(marks.values()))
    return [line for line in news if marks[line] not in printed]


def _steps(store: Store, ids: list[str]) -> dict[str, list[_Step]]:
    """Return the commits that changed each memory's `steering_mark`, the newest first."""
    from gitmemo.store.history import operations_in
    from gitmemo.store.log import entries_of

    steps: dict[str, list[_Step]] = {memory_id: [] for memory_id in ids}
    files = sorted(store.catalog.files_of(ids[:_MAX_LOOKED_UP]))
    if files and store.head != EMPTY_TREE:
        walk = ("--no-merges", f"--max-count={_MAX_COMMITS}", store.head, "--", *files)
        for entry in entries_of(operations_in(store, *walk), files=files):
            for memory_id, before, after in entry.revisions:
                if memory_id in steps and steering_mark(before) != steering_mark(after):
                    steps[memory_id].append(_Step(entry.author, entry.origin, before, after))
    return steps


def _leading_from(mark: str | None, steps: list[_Step]) -> list[_Step]:
    """Return the steps since a memory had this mark or, if a merge is in between, the last one."""
    steps = [step for step in steps if steering_mark(step.after) != mark]
    for number, step in enumerate(steps, 1):
        if steering_mark(step.before) == mark:
            return steps[:number]
    return steps[:1]


def _described(announcement: Announcement, steps: list[_Step]) -> StandingChange:
    store, memory_id, before, after = announcement
    memory = store.catalog.get(memory_id)
    if memory is None:
        return StandingChange(memory_id, "Removed for good, as by a purge")
    memory = as_visible(memory) if store.caller.is_agents else memory
    kind = "pin" if is_pin(after or before) else memory.type
    if memory.is_active and is_pin(before) and not memory.pinned:
        what = f"Unpinned {memory.type}"
    elif after is None:
        what = "No longer standing:" if memory.is_active else "Removed"
        what = f"{what} {kind}"
    else:
        what = f"{'Changed' if before and is_pin(before) == is_pin(after) else 'New'} {kind}"
    versions = (version for step in steps for version in (step.after, step.before))
    earlier = next((old for old in versions if before and steering_mark(old) == before), None)
    steps = _leading_from(before, steps)
    people = [step.author for step in reversed(steps)]
    if memory.file in store.dirty_paths:
        people = [store.caller.checkout.author.email]
    origin = next((step.origin for step in steps if step.origin), "")
    return StandingChange(memory_id, what, memory, tuple(dict.fromkeys(people)), origin, earlier)
