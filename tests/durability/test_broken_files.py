"""A memory that a commit breaks is served from its last valid version."""

import os

import pytest
from world import git

from gitmemo import GitmemoError
from gitmemo.git.run import Git

IN_USE = "Its last valid version is in use"
BREAKAGES = {
    "yaml": lambda content: content.replace(b"type:", b"title: Rule: production\ntype:"),
    "field": lambda content: content.replace(b"type:", b"importance: high\ntype:"),
    "scope": lambda content: content.replace(b"scope: project", b"scope: global"),
    "encoding": lambda content: content + b"\xff\n",
    "oversize": lambda content: content + b"x" * 300_000,
    "emptied": lambda content: b"",
    "link": None,
}


@pytest.fixture(autouse=True)
def identity(scratch_home):
    (scratch_home / ".gitconfig").write_text("[user]\nname = plain\nemail = plain@example.com\n")


@pytest.fixture
def pin(a, note):
    pinned = a.memories.pin(note.id)
    a.memories.sync()
    return pinned


def push_broken(web, memory, how="yaml"):
    git(web.folder, "pull", "--quiet")
    path = web.folder / memory.file
    content = b"" if path.is_symlink() else path.read_bytes()
    path.unlink()
    if BREAKAGES[how]:
        path.write_bytes(BREAKAGES[how](content))
    else:
        os.symlink("elsewhere", path)
    web.push()


def notices(clone):
    memories = clone.memories
    memories.list()
    return "\n".join(memories.take_notices())


def assert_serves(clone, memory):
    """The catalog as it grew, and one made anew, must agree."""
    for _ in range(2):
        assert clone.memories.get(memory.id) == memory
        assert f"{memory.file}:" in notices(clone) and IN_USE in notices(clone)
        clone.memories._workspace.project_store.rebuild_catalog()


def assert_mended(clone):
    assert notices(clone) == ""
    assert git(clone.store, "status", "--porcelain") == ""
    assert clone.memories.verify().findings == []


@pytest.mark.parametrize("how", BREAKAGES)
@pytest.mark.parametrize("route", ["sync", "git pull"])
def test_a_broken_pin_is_served_until_restore_puts_it_back(a, pin, web, how, route):
    valid = (a.store / pin.file).read_bytes()
    push_broken(web, pin, how)
    a.memories.sync() if route == "sync" else git(a.store, "pull")
    assert_serves(a, pin)
    assert f"`gitmemo restore {pin.id}`" in notices(a)
    memories = a.memories
    assert (memories.restore(pin.id), memories.take_notices()) == ([pin], [])
    assert a.subjects()[:2] == ["restore: one two", "Update"]
    assert (a.store / pin.file).read_bytes() == valid
    assert git(a.store, "ls-tree", "HEAD", pin.file).startswith("100644")
    assert_mended(a)


def test_a_newcomer_gets_the_version_before_many_broken_ones(a, b, pin, web):
    for how in ("yaml", "encoding", "link", "field"):
        push_broken(web, pin, how)
    web.push({pin.file: None})
    web.push({pin.file: "---\n"})
    for _ in range(70):
        git(web.folder, "commit", "--quiet", "--allow-empty", "--message", "Nothing")
    git(web.folder, "push", "--quiet")
    a.memories.sync(), b.share()
    assert_serves(a, pin), assert_serves(b, pin)
    assert {c.result for c in b.memories.checks(deep=True) if c.name == "index"} == {"pass"}
    assert git(b.store, "show", f"HEAD:{pin.file}") == "---"


def test_a_valid_edit_before_the_breakage_is_served_and_announced(a, pin, web):
    git(web.folder, "pull", "--quiet")
    web.push({pin.file: web.read(pin.file).replace("one\n", "ONE\n")})
    push_broken(web, pin)
    a.memories.sync()
    assert_serves(a, pin._replace(text="ONE\ntwo"))
    (news,) = a.memories.take_news()
    assert news == f"Changed pin from web@example.com: ONE\n    two {pin.citation}"


def test_a_forgotten_memory_stays_forgotten_though_it_breaks_the_same_way_twice(
    a, b, note, joined, web
):
    push_broken(web, note, "emptied")
    a.memories.sync(), b.memories.sync()
    (forgotten,) = a.memories.forget(note.id)
    a.memories.sync()
    push_broken(web, note, "emptied")
    b.memories.sync()
    assert_serves(b, forgotten)
    assert b.texts() == [] and f"`gitmemo forget {note.id}`" in notices(b)
    assert b.memories.forget(note.id) == [forgotten]
    assert_mended(b)


@pytest.mark.parametrize("route", ["sync", "git pull"])
def test_a_change_made_meanwhile_outlives_the_breakage(a, b, note, joined, web, converge, route):
    push_broken(web, note)
    a.memories.forget(note.id)
    if route == "git pull":
        git(a.store, "pull", check=False)
    memories = a.memories
    memories.sync()
    assert "is left out of the merge" in "\n".join(memories.take_notices())
    converge(a, b)
    assert b.memories.get(note.id).status == "forgotten"
    assert_mended(b)


def test_two_who_mend_at_once_merge_from_the_last_valid_version(a, b, pin, joined, web, converge):
    push_broken(web, pin)
    converge(a, b)
    a.memories.unpin(pin.id), b.memories.edit(pin.id, text="one\nTWO")
    converge(a, b)
    merged = a.memories.get(pin.id)
    assert (merged.text, merged.pinned, merged.rivals) == ("one\nTWO", False, ())


def test_undoing_a_mend_does_not_forget_the_memory(a, pin, web):
    push_broken(web, pin)
    a.memories.sync()
    a.memories.edit(pin.id, text="Other")
    a.memories.undo()
    assert [(m.text, m.pinned) for m in a.memories.list()] == [(pin.text, True)]


@pytest.mark.parametrize("where", ["here", "on the remote"])
def test_deleting_a_broken_pin_writes_it_back(a, pin, web, where):
    push_broken(web, pin)
    a.memories.sync()
    (a.store / pin.file).unlink() if where == "here" else web.push({pin.file: None})
    a.memories.sync()
    assert a.memories.list() == [pin]
    assert_mended(a)


def test_a_fix_by_hand_is_committed_and_one_under_way_is_not_overwritten(a, pin, web):
    path = a.store / pin.file
    valid = path.read_bytes()
    push_broken(web, pin)
    a.memories.sync()
    path.write_text("---\nhalf done")
    with pytest.raises(GitmemoError, match="Fix that file first"):
        a.memories.unpin(pin.id)
    assert a.memories.list() == [pin]
    path.write_bytes(valid)
    a.memories.sync()
    assert a.subjects()[0] == "edit: one two"
    assert_mended(a)


def test_a_copy_does_not_take_the_place_of_a_broken_memory(a, pin, web):
    git(web.folder, "pull", "--quiet")
    web.push({pin.file: "", "memories/copy.md": web.read(pin.file).replace("one\n", "Forged\n")})
    a.memories.sync()
    assert_serves(a, pin)
    assert "memories/copy.md:1: Its id is also" in notices(a)


def test_many_broken_files_cost_no_more_git_than_a_few_and_are_not_read_again(a, web, monkeypatch):
    commands, start = [], Git.start
    monkeypatch.setattr(
        Git, "start", lambda *words, **options: commands.append(words) or start(*words, **options)
    )
    counts = []
    for many in (150, 300):
        paths = [f"memories/{many}/{number}.md" for number in range(many)]
        web.push({path: f"Note {path}\n" for path in paths})
        web.push(dict.fromkeys(paths, ""))
        commands.clear()
        a.memories.team.sync(push=False)
        counts.append(len(commands))
    assert len(a.texts()) == 451 and counts[1] < counts[0] + 10
    web.push({"memories/new.md": "New\n"})
    commands.clear()
    a.memories.team.sync(push=False)
    assert ("rev-list", "--topo-order") not in [words[1:-1] for words in commands]


def test_a_pull_of_many_files_serves_them_beside_a_broken_one(a, web, pin):
    git(web.folder, "pull", "--quiet")
    for number in range(150):
        (web.folder / f"memories/note-{number}.md").write_text(f"Note {number}\n")
    push_broken(web, pin)
    a.memories.sync()
    assert {f"Note {number}" for number in range(150)} <= set(a.texts())
    assert_serves(a, pin)
