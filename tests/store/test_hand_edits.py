import pytest
from world import FAKE_TOKEN, git

from gitmemo import GitmemoError


@pytest.fixture
def note(a):
    return a.memories.remember("Use port 80")


def replace(path, old, new):
    path.write_bytes(path.read_bytes().replace(old.encode(), new.encode()))


def test_an_edit_is_seen_at_once_and_committed_on_its_own(a, note):
    replace(a.store / note.file, "port 80", "port 81")
    assert [hit.memory.text for hit in a.memories.search("81")] == ["Use port 81"]
    assert len(a.subjects()) == 2
    a.memories.remember("Other")
    assert a.subjects()[:2] == ["remember: Other", "edit: Use port 81"]
    assert git(a.store, "status", "--porcelain") == ""


def test_a_file_with_no_header_is_adopted_under_the_id_first_shown(a, note):
    (a.store / "memories/My Note.md").write_text("Made by hand\n")
    shown = next(memory for memory in a.memories.list() if memory.id != note.id)
    assert a.memories.pin(shown.id).author == "a@example.com"
    assert f"id: {shown.id}" in git(a.store, "show", "HEAD:memories/My Note.md")


def test_other_line_ends_are_no_change(a, note):
    replace(a.store / note.file, "\n", "\r\n")
    a.memories.remember("Other")
    assert len(a.subjects()) == 3
    assert git(a.store, "status", "--porcelain") == ""


def test_unknown_keys_and_comments_survive(a, note):
    replace(a.store / note.file, "scope:", "# Ask first\nticket: {id: 007}\nscope:")
    a.memories.pin(note.id)
    a.memories.edit(note.id, text="Changed", tags=["x"])
    assert "# Ask first\nticket: {id: 007}\n" in (a.store / note.file).read_text()


@pytest.mark.parametrize("pinned", [False, True])
@pytest.mark.parametrize("with_git", [False, True])
def test_a_deleted_file_is_written_back(a, pinned, with_git):
    note = a.memories.remember("Note", pinned=pinned)
    (a.store / note.file).unlink()
    if with_git:
        git(a.store, "-c", "user.name=a", "-c", "user.email=a@x", "commit", "-am", "Remove")
    assert a.texts() == (["Note"] if pinned else [])
    a.memories.remember("Other")
    assert (a.store / note.file).exists()
    assert a.memories.get(note.id).status == ("active" if pinned else "forgotten")


def test_a_pin_retired_by_hand_stays_active(a):
    pin = a.memories.remember("Keep", pinned=True)
    replace(a.store / pin.file, "scope:", "status: forgotten\nscope:")
    assert a.texts() == ["Keep"]
    assert "pinned" in a.run("remember", "Other").stderr
    assert "forgotten" not in (a.store / pin.file).read_text()


@pytest.mark.parametrize(("answer", "left"), [("forget", 1), ("restore", 7)])
def test_many_deletions_need_confirming(a, answer, left):
    for memory in [a.memories.remember(f"Note {number}") for number in range(6)]:
        (a.store / memory.file).unlink()
    assert "--deleted" in a.run("remember", "Other").stderr
    assert len(a.texts()) == 7
    a.run(answer, "--deleted")
    assert len(a.texts()) == left
    assert git(a.store, "status", "--porcelain") == ""


def test_a_renamed_file_is_the_same_memory(a, note):
    (a.store / note.file).rename(a.store / "memories/ports.md")
    assert a.memories.pin(note.id).file == "memories/ports.md"
    assert git(a.store, "ls-files", "memories") == "memories/ports.md"


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("type: fact", 'title: "a "b" c"', ":3: Invalid YAML"),
        ("port 80", FAKE_TOKEN, "secret"),
        ("scope: project", "scope: global", "does not belong"),
        ("id: ", "id: x", "id was changed"),
    ],
)
def test_a_broken_file_is_named_left_alone_and_hides_nothing(a, note, old, new, cause):
    path = a.store / note.file
    replace(path, old, new)
    broken = path.read_bytes()
    errors = a.run("remember", "Other").stderr
    assert note.file in errors and cause in errors and FAKE_TOKEN not in errors
    with pytest.raises(GitmemoError, match=cause):
        a.memories.pin(note.id)
    assert path.read_bytes() == broken
    assert a.texts() == ["Other", "Use port 80"]
    replace(path, new, old)
    assert a.run("pin", note.id).stderr == ""


def test_a_copied_file_is_reported(a, note):
    copy = a.store / "memories/a.md"
    copy.write_text((a.store / note.file).read_text().replace("port 80", "port 81"))
    assert "memories/a.md:1: Its id is also" in a.run("remember", "Other").stderr
    assert a.texts() == ["Other", "Use port 80"]


def test_a_broken_edit_once_fixed_merges_with_what_arrived_meanwhile(a, b, shared):
    note = a.memories.remember("one\ntwo")
    a.memories.sync(), b.memories.sync()
    b.memories.edit(note.id, text="one\nTWO")
    b.memories.sync()
    path = a.store / note.file
    replace(path, "one", "ONE"), replace(path, "type: fact", "type: [")
    a.memories.sync()
    replace(path, "type: [", "type: fact")
    a.memories.sync(), b.memories.sync()
    assert b.texts() == ["ONE\nTWO"]
