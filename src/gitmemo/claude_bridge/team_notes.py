"""TeamNotes keeps copies of the team's memories in Claude Code's folder and in its MEMORY.md."""

from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from gitmemo.claude_bridge import mirror
from gitmemo.claude_bridge.contents import Contents, Note
from gitmemo.claude_bridge.state import Link
from gitmemo.claude_bridge.store_side import StoreSide
from gitmemo.errors import GitmemoError
from gitmemo.formats import claude
from gitmemo.formats.claude_folder import INDEX, Index
from gitmemo.formats.files import read_or_empty, swap
from gitmemo.model.memory import Memory
from gitmemo.model.text import decode_text


class Copy(NamedTuple):
    name: str
    team: Memory
    shown: Memory
    content: bytes
    pointer: str


class TeamNotes:
    def __init__(
        self, folder: Path, stores: StoreSide, contents: Contents, links: dict[str, Link]
    ) -> None:
        self._folder = folder
        self._stores = stores
        self._contents = contents
        self.links = {name: link for name, link in links.items() if link.is_mirror}
        self._linked = {link.id for link in self.links.values()}
        self._mirrors = {
            memory_id: found
            for memory_id, found in contents.mirrors.items()
            if self._is_ours(memory_id)
        }
        self._left_alone = set(contents.unreadable)
        self.copies: list[Copy] = []
        self.problems: list[str] = []

    def take_in(self) -> None:
        followed = [
            (team, link.memory["text"])
            for link in self.links.values()
            if (team := self._stores.get(link.id)) and team.is_active
        ]
        for team, earlier_text in followed:
            self._stores.follow(team, earlier_text)
        for memory_id, (name, note) in self._mirrors.items():
            try:
                self._take_in(memory_id, note, self.links.get(name))
            except GitmemoError as error:
                self._left_alone.add(name)
                self.problems.append(f"{note.path}: {error}")
        for team, _ in followed:
            self._stores.drop_needless_amendment(team)

    def write(self, wanted: list[tuple[Memory, Memory]]) -> list[str]:
        """Return the files that changed. `wanted` pairs each memory with the version to show."""
        index = Index(self._contents.index, self._is_ours)
        self.copies = list(self._choose(wanted, index))
        names = {copy.name for copy in self.copies}
        self.links = {n: link for n, link in self.links.items() if n in names | self._left_alone}
        written = [copy.name for copy in self.copies if self._write(copy)]
        written += self._write_index(index)
        for name, note in self._mirrors.values():
            if name not in names | self._left_alone and read_or_empty(note.path) == note.content:
                note.path.unlink(missing_ok=True)
                written.append(name)
        return written

    def _is_ours(self, memory_id: str) -> bool:
        """A folder may still have copies from another project, which are left alone."""
        was_ours = memory_id in self._linked or self._stores.was_purged(memory_id)
        return was_ours or self._stores.get(memory_id) is not None

    def _take_in(self, memory_id: str, note: Note, link: Link | None) -> None:
        is_edited = note.fields.get("text") and not mirror.is_untouched(note.fields)
        if not is_edited or self._stores.was_purged(memory_id):
            return
        after, team = mirror.editable(note.view), self._stores.get(memory_id)
        if team is None:
            self._stores.adopt(claude.as_record(note.path, 1, after).fields or {})
            return
        before = link.note if link else after | {"text": team.text}
        if after["description"] is None:
            after["description"] = before["description"]
        if after != before:
            self._stores.edit(team, before, after)

    def _choose(self, wanted: list[tuple[Memory, Memory]], index: Index) -> Iterator[Copy]:
        others = self._contents.files.keys() - {INDEX, *(n for n, _ in self._mirrors.values())}
        room = mirror.Budget(index, len(others))
        for team, shown in wanted:
            name = self._mirrors[team.id][0] if team.id in self._mirrors else mirror.name_for(team)
            content, pointer = mirror.render(name, team, shown), mirror.pointer(name, team, shown)
            is_free = name not in others and name not in self._left_alone
            if is_free and len(content) <= mirror.MAX_BYTES and room.take(pointer, team.pinned):
                yield Copy(name, team, shown, content, pointer)

    def _write(self, copy: Copy) -> bool:
        found = self._mirrors.get(copy.team.id)
        before = found[1].content if found else b""
        if not swap(self._folder / copy.name, before, copy.content):
            return False
        as_read = mirror.editable(claude.note_fields(decode_text(copy.content)))
        self.links[copy.name] = Link(
            copy.team.id, as_read, {"text": copy.team.text}, is_mirror=True
        )
        return before != copy.content

    def _write_index(self, index: Index) -> Collection[str]:
        if INDEX in self._contents.unreadable:
            return ()
        by_hand = index.targets()
        content = index.with_pointers([c.pointer for c in self.copies if c.name not in by_hand])
        before = self._contents.index
        return [INDEX] if content != before and swap(self._folder / INDEX, before, content) else ()
