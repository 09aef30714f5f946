"""Merges of real stores. The numbers are the cases of docs/merging.md."""

import pytest
from world import git, remember_as

from gitmemo import GitmemoError


def sync(clone):
    """Returns the notices."""
    memories = clone.memories
    memories.sync()
    return "\n".join(memories.take_notices())


def test_a_pin_and_a_retag_merge_and_one_line_edited_twice_leaves_no_marker(
    a, b, note, joined, converge
):
    a.memories.pin(note.id), b.memories.edit(note.id, tags=["t"])
    a.memories.edit(note.id, text="A\ntwo"), b.memories.edit(note.id, text="B\ntwo")
    converge(a, b)
    content, merged = (a.store / note.file).read_text(), b.memories.get(note.id)
    assert (merged.pinned, merged.tags, content.count("pinned")) == (True, ("t",), 1)
    assert {merged.text, merged.rivals[0].text} == {"A\ntwo", "B\ntwo"}
    assert "<<<" not in content and not (b.store / ".git/MERGE_HEAD").exists()


def test_case_6_sync_says_that_a_memory_stays_active(a, b, note, joined):
    a.memories.forget(note.id), b.memories.pin(note.id)
    sync(a)
    assert f"{note.id} stays active" in sync(b)


def test_case_10_settings_merge_by_key_and_a_clash_is_reported(a, b, joined, converge):
    a.memories.configure("retention.event", 10), a.memories.configure("ci", True)
    b.memories.configure("retention.event", 20), b.memories.configure("retention.task", 5)
    sync(a)
    assert "Both sides set retention" in sync(b)
    settings = b.memories.settings()
    assert [settings[name] for name in ("retention.event", "retention.task", "ci")] == [10, 5, True]


def test_case_10_the_remotes_version_of_another_file_stays(a, web):
    web.push({"README.md": "Theirs\n"})
    (a.store / "README.md").write_text("Ours\n")
    command = sync(a).split("`")[1].split()
    assert (a.store / "README.md").read_text() == "Theirs\n"
    assert git(a.store, *command[2:]) == "Ours"


def test_case_11_one_text_saved_on_both_sides_is_one_memory(a, b, joined, converge):
    ids = [a.memories.remember("Same", tags=["a"]).id, b.memories.remember("Same", pinned=True).id]
    converge(a, b)
    kept = a.memories.get(min(ids))
    assert (kept.tags, kept.pinned, a.texts()) == (("a",), True, ["Same", "one\ntwo"])


def test_one_import_on_two_clones_has_a_base_though_its_files_differ(a, b, converge):
    for clone in (a, b):
        remember_as(clone.memories, "aaaaaaaaaa", "Imported")
    a.memories.forget("aaaaaaaaaa")
    b.share(), a.share()
    converge(a, b)
    assert a.texts() == []


def test_history_9_an_undo_that_would_make_a_loop_is_refused(a, b, note, joined, converge):
    other = a.memories.remember("Other", supersedes=[note.id])
    a.memories.restore(note.id)
    converge(a, b)
    b.memories.remember(note.text, supersedes=[other.id])
    converge(b, a)
    with pytest.raises(GitmemoError, match="loop"):
        a.memories.undo()
    assert a.texts() == [note.text]


def test_comments_from_both_sides_survive(a, b, note, joined, converge):
    for clone in (a, b):
        path = clone.store / note.file
        path.write_text(path.read_text().replace("type:", f"# From {clone.folder.name}\ntype:"))
    converge(a, b)
    assert {"# From a", "# From b"} <= set((a.store / note.file).read_text().splitlines())


def test_rivals_that_overfill_a_file_become_memories(a, b, note, joined, converge):
    texts = [letter * 60_000 for letter in "vwxyz"]
    a.memories.edit(note.id, rivals=[{"text": text} for text in texts[:3]])
    converge(a, b)
    a.memories.edit(note.id, text=texts[3]), b.memories.edit(note.id, text=texts[4])
    sync(a)
    assert "has no room" in sync(b)
    assert sorted([*b.texts(), *(rival.text for rival in b.memories.get(note.id).rivals)]) == texts
    assert b.memories.pin(note.id).pinned


def test_headers_too_large_together_are_a_reported_clash(a, b, note, joined, converge):
    a.memories.edit(note.id, title="a" * 150_000), b.memories.edit(note.id, category="b" * 150_000)
    sync(a)
    assert "For yours, run" in sync(b)
    assert b.memories.get(note.id).title == "a" * 150_000


def test_two_memories_that_want_one_path_both_stay(a, web):
    web.push({"memories/notes.md": "---\nid: theirs\n---\nTheirs\n"})
    (a.store / "memories/notes.md").write_text("---\nid: ours\n---\nOurs\n")
    sync(a)
    assert a.texts() == ["Ours", "Theirs", "one\ntwo"]


def test_a_known_commit_off_the_branch_can_be_the_base(a, b, note, joined):
    dropped = a.memories.remember("Dropped")
    a.memories.sync()
    known = git(a.store, "rev-parse", "HEAD")
    b.memories.sync(), b.memories.remember("Later"), b.memories.sync()
    git(a.store, "reset", "--hard", "HEAD~"), git(a.store, "fetch")
    store = a.memories._workspace.project_store
    ours, theirs = git(a.store, "rev-parse", "HEAD", "origin/gitmemo").split()
    with store.writing():
        assert store.merge(known, [known]) == []
        store.merge(theirs, [known])
    assert git(a.store, "rev-parse", "HEAD^@").split() == [ours, theirs]
    assert "Later" in a.texts() and dropped.text not in a.texts()
