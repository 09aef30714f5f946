"""The bytes of merged files."""

from gitmemo.errors import InvalidError
from gitmemo.model import memory_file
from gitmemo.model.memory import Memory, derived_id
from gitmemo.model.merge import merge_mapping, merge_memory
from gitmemo.model.text import one_line
from gitmemo.store import team_settings

# A disputed memory must keep room for a pin or a forget.
_ROOM_FOR_EDITS = 4096


def merged_file(path: str, base: bytes, ours: bytes, theirs: bytes) -> tuple[bytes, list[str]]:
    """One file's merge, with notes. Raises InvalidError if it takes more than these three."""
    if path == team_settings.FILE:
        for content in (ours, theirs):
            team_settings.parse(content).check_format()
        return merged_settings(base, ours, theirs)
    if not base:
        raise InvalidError("Both sides added it.")
    old, mine, other = (memory_file.parse(path, content) for content in (base, ours, theirs))
    if not old.id == mine.id == other.id:
        raise InvalidError("Its id was changed.")
    memory = merge_memory(old, mine, other)
    content = merged_content(memory, (ours, mine), (theirs, other))
    if is_overfull(memory, content):
        raise memory_file.too_large()
    is_new_dispute = not set(memory.rivals) <= {*mine.rivals, *other.rivals}
    notes = [f"{memory.id} is in dispute. See `gitmemo conflicts`."] if is_new_dispute else []
    return content, notes


def merged_content(memory: Memory, *versions: tuple[bytes, Memory]) -> bytes:
    """The file for a merged memory, with both sides' comments, whichever side is ours."""
    (content, old), (other, _) = sorted(
        versions, key=lambda version: (version[0] == memory_file.render(version[1]), version[0])
    )
    return memory_file.rewrite(content, old, memory, comments_from=other if b"#" in other else b"")


def merged_settings(base: bytes, ours: bytes, theirs: bytes) -> tuple[bytes, list[str]]:
    """Key by key. On a clash the remote's value stays, and a note gives ours."""
    old, mine, remote = map(team_settings.load, (base, ours, theirs))
    merged, reverse = merge_mapping(old, remote, mine), merge_mapping(old, mine, remote)
    clashes = [
        one_line(f"Both sides set {name}. The remote's stays; yours was {mine.get(name)}.", 300)
        for name in merged | reverse
        if merged.get(name) != reverse.get(name) and name != "project"
    ]
    return team_settings.rewrite(theirs, merged), clashes


def is_overfull(memory: Memory, content: bytes) -> bool:
    return len(content) > memory_file.MAX_FILE_BYTES - (_ROOM_FOR_EDITS if memory.rivals else 0)


def without_last_rival(memory: Memory) -> tuple[Memory, Memory, str]:
    """The memory, one for that rival which every clone works out alike, and a note."""
    *rivals, rival = memory.rivals
    spilled = Memory(
        derived_id(f"{memory.id}\n{rival.text}"),
        rival.text,
        type=memory.type,
        scope=memory.scope,
        key=memory.key,
        importance=memory.importance,
        author=rival.author,
        project=memory.project,
        session=memory.session,
        branch=memory.branch,
        created=memory.updated,
        updated=memory.updated,
        status=memory.status,
        superseded_by=memory.superseded_by,
    )
    spilled = spilled._replace(file=memory_file.new_path(spilled))
    note = f"{memory.id} has no room for another version, so that is now the memory {spilled.id}"
    return memory._replace(rivals=tuple(rivals)), spilled, note
