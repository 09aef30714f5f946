"""A team's clones, as pure values or on real git, and what each merge must keep."""

from unittest import mock

from world import git, remember_as

from gitmemo.errors import BusyError, GitError, GitmemoError
from gitmemo.model import memory_file, timestamps
from gitmemo.model.memory import Memory, derived_id
from gitmemo.model.merge import as_deleted, merge_all
from gitmemo.model.twins import Overlay, absorb, chain_end, leads_to_active

LONG_AGO = "2001-01-01T00:00:00Z"
EXPORT = {
    memory.id: memory._replace(file=memory_file.new_path(memory), author="x", created=LONG_AGO)
    for memory in (
        Memory("eeeeeeeeee", "first\nsecond", key="k.0"),
        Memory("pppppppppp", "third\nfourth", pinned=True),
    )
}


class PureClone:
    """Does to a dict of memories what the commands do to a store."""

    def __init__(self, name):
        self.name, self.state, self.now = name, {}, LONG_AGO
        self._last = {}

    def do(self, operation, *arguments):
        before, self.state = self.state, dict(self.state)
        getattr(self, operation)(*arguments)
        stays_pinned = (m for m in self.state.values() if m.pinned)
        has_loop = any(chain_end(Overlay(self.state.values()), i) is None for i in self.state)
        if has_loop or not all(memory.is_active for memory in stays_pinned):
            self.state = before
        elif operation != "undo" and self.state != before:
            self._last = {
                i: (before.get(i), m) for i, m in self.state.items() if m != before.get(i)
            }

    def import_export(self):
        self.state = EXPORT | self.state

    def remember(self, memory_id, text, fields):
        self._add(Memory(memory_id, text, author=self.name, **fields))

    def edit(self, memory, fields):
        self._put(memory._replace(**fields))

    def edit_file(self, memory, text):
        self.edit(memory, {"text": text})

    def delete_file(self, memory):
        self._put(as_deleted(memory))

    def forget(self, memory):
        self._put(memory.forgotten())

    def restore(self, memory):
        if not self._twins(memory):
            self._claim_key(self._put(memory.activated()))

    def supersede(self, memory, successor):
        self._put(memory.superseded(successor.id))

    def dream(self):
        firsts = {}
        for memory in sorted(self._active(), key=lambda memory: memory.id):
            first = firsts.setdefault(memory.text.lower(), memory)
            if memory.expires and not memory.pinned:
                self.forget(memory)
            elif first != memory and not (memory.pinned or memory.rivals or memory.key):
                self.supersede(memory, first)

    def resolve(self, memory, choice, token):
        if memory.rivals:
            texts = [memory.text, *(rival.text for rival in memory.rivals)]
            text = choice.get("text") or texts[choice.get("keep", 1) - 1]
            self._put(memory._replace(text=text, rivals=(), resolved=(token,)))
            for other in texts[1:] if "both" in choice else ():
                self.remember(derived_id(token + other), other, {})
        elif "both" in choice:
            for other in self._other_holders(memory):
                self._put(other._replace(key=None, resolved=(token,)))
            self._put(memory._replace(resolved=(token,)))
        else:
            self._claim_key(self._put(memory._replace(resolved=(token,))))

    def undo(self):
        if all(self.state[memory_id] == after for memory_id, (_, after) in self._last.items()):
            for before, after in self._last.values():
                self._put(before or after.forgotten()._replace(pinned=False))

    def pull(self, base, theirs, with_plain_git):
        base = {i: m for i, m in EXPORT.items() if i in self.state and i in theirs} | base
        merged = merge_all(base, self.state, theirs)
        assert merged == merge_all(base, theirs, self.state), "the sides are not alike"
        for memory in merged.values():
            if memory not in (self.state.get(memory.id), theirs.get(memory.id)):
                assert memory_file.parse(memory.file, memory_file.render(memory)) == memory
        self.state = merged

    def push(self):
        pass

    def _active(self):
        return [memory for memory in self.state.values() if memory.is_active]

    def _twins(self, memory):
        return Overlay(self._active()).twins(memory)

    def _other_holders(self, memory):
        return Overlay(self._active()).key_holders(memory)

    def _add(self, memory):
        twin = next(iter(self._twins(memory)), None)
        self._claim_key(self._put(absorb(twin, memory) if twin else memory))

    def _claim_key(self, memory):
        for holder in self._other_holders(memory):
            if not holder.pinned:
                self.supersede(holder, memory)

    def _put(self, memory):
        old = self.state.get(memory.id)
        if old is None:
            memory = memory._replace(file=memory_file.new_path(memory), updated=self.now)
        elif old != memory:
            memory = memory.revising(old, self.name, self.now)
        self.state[memory.id] = memory
        return memory


class GitClone:
    """The same operations through the API, on a real store."""

    def __init__(self, clone):
        self.now = LONG_AGO
        self.folder = clone.store
        self._clone = clone
        self._memories = clone.open()
        self._store = self._memories._workspace.project_store
        self._is_shared = False

    @property
    def state(self):
        return {m.id: m for m in self._store.catalog.select()} if self._store.exists else {}

    def do(self, operation, *arguments):
        with mock.patch.object(timestamps, "now", lambda: self.now):
            try:
                getattr(self, operation)(*arguments)
            except (GitError, BusyError):
                raise
            except GitmemoError:
                pass  # Refused, as for a pin or a loop.
            if operation.endswith("_file"):
                self._commit_outside_changes()

    def import_export(self):
        with self._memories._workspace.transaction(self._store) as writing:
            for memory in EXPORT.values():
                writing.put(memory)
            writing.commit("import", "an export")

    def remember(self, memory_id, text, fields):
        remember_as(self._memories, memory_id, text, **fields)

    def edit(self, memory, fields):
        self._memories.edit(memory.id, **fields)

    def edit_file(self, memory, text):
        (self.folder / memory.file).write_bytes(memory_file.render(memory._replace(text=text)))

    def delete_file(self, memory):
        (self.folder / memory.file).unlink()

    def forget(self, memory):
        self._memories.forget(memory.id)

    def restore(self, memory):
        self._memories.restore(memory.id)

    def supersede(self, memory, successor):
        self._memories.remember(successor.text, key=successor.key, supersedes=[memory.id])

    def dream(self):
        self._memories.dreams.apply(self._memories.dreams.plan())

    def resolve(self, memory, choice, token):
        self._memories.team.resolve(memory.id, **choice)

    def undo(self):
        self._memories.undo()

    def pull(self, base, theirs, with_plain_git):
        if not self._is_shared:
            team = self._memories.team
            team.share(team.plan_share(), may_push=False)
        elif with_plain_git and base:
            git(self.folder, "-c", "user.name=p", "-c", "user.email=p@x", "pull", check=False)
            self._commit_outside_changes()
        else:
            self._memories.team.sync(push=False)
        assert not self._store.catalog.problems()

    def push(self):
        if self._is_shared:
            self._memories.sync()
        else:
            self._clone.share()
            self._is_shared = True

    def _commit_outside_changes(self):
        with self._store.writing():
            pass


def check_merge(base, ours, theirs, merged):
    base = EXPORT | base
    result, views = Overlay(merged.values()), [Overlay(side.values()) for side in (ours, theirs)]
    for memory in merged.values():
        lives = {_life(side.get(memory.id)) for side in (ours, theirs)}
        knew_it = [view for view in views if view.get(memory.id)]
        assert memory.is_active or not memory.pinned, "a pin is retired"
        assert "<<<<<<<" not in memory.text, "a marker appears"
        assert chain_end(result, memory.id), "supersessions loop"
        if all(leads_to_active(view, memory.id) for view in knew_it):
            assert leads_to_active(result, memory.id), "a fact that both kept is gone"
        if len(lives) == 1 and "active" not in lives.pop():
            assert not memory.is_active, "a value that both retired is back"
    for side, other in ((ours, theirs), (theirs, ours)):
        for memory in side.values():
            old = base.get(memory.id, Memory(memory.id, ""))
            _check_side(old, memory, other.get(memory.id), result)


def _check_side(old, mine, other, result):
    merged = result.get(mine.id)
    versions = {merged.text, *(rival.text for rival in merged.rivals)}
    lines = {line for text in versions for line in text.split("\n")}
    new_rivals = {rival.text for rival in mine.rivals} - {rival.text for rival in old.rivals}
    assert set(mine.text.split("\n")) - set(old.text.split("\n")) <= lines, "an edit is lost"
    assert new_rivals <= versions, "a rival is lost"
    if mine.is_active and mine.pinned > old.pinned:
        assert result.get(chain_end(result, mine.id)).pinned, "a pin is lost"
    if mine.is_active and mine.text != old.text and other and other.text != mine.text:
        assert leads_to_active(result, mine.id), "an edit is hidden"
    if mine.status == "forgotten" and other == old:
        assert merged.status == "forgotten", "an idle clone undid a forget"


def _life(memory):
    return (memory.status, memory.superseded_by) if memory else ("active", "unknown")
