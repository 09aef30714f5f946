"""Plain git inside a store, and edits made in a host's web editor."""

import os
import shutil
import sys

import pytest
from world import git

pytestmark = pytest.mark.usefixtures("identity")


@pytest.fixture
def identity(scratch_home):
    (scratch_home / ".gitconfig").write_text("[user]\nname = plain\nemail = plain@example.com\n")


def is_merging(clone):
    return (clone.store / ".git/MERGE_HEAD").exists()


def versions(clone):
    (dispute,) = clone.memories.team.conflicts()
    return set(dispute.versions)


def test_git_pull_merges_fields_settings_and_a_disputed_line(a, b, note, joined, converge):
    a.memories.edit(note.id, text="A\ntwo", pinned=True), a.memories.configure("ci", True)
    b.memories.edit(note.id, text="B\ntwo", tags=["t"]), b.memories.configure("types", "idea")
    a.memories.sync()
    git(b.store, "pull")
    merged, settings = b.memories.get(note.id), b.memories.settings()
    assert (merged.pinned, merged.tags, settings["ci"]) == (True, ("t",), True)
    assert versions(b) == {("A\ntwo", "a@example.com"), ("B\ntwo", "b@example.com")}
    git(b.store, "push")
    converge(a, b)
    assert a.memories.get(note.id) == merged


def test_the_driver_outlives_the_installation_that_set_it_up(a, note, web):
    config = a.store / ".git/gitmemo.config"
    web.push({note.file: web.read(note.file).replace("one\n", "ONE\n")})
    a.memories.edit(note.id, text="one\nTWO")
    moved = config.read_text().replace(sys.executable, "/gone/bin/python")
    config.write_text(moved)
    git(a.store, "pull")
    assert a.texts() == ["ONE\nTWO"]
    a.memories.remember("Any write")
    assert sys.executable in config.read_text()


@pytest.mark.parametrize("trouble", ["deleted file", "no driver"])
def test_sync_finishes_a_merge_that_git_left_half_done(a, note, web, converge, trouble):
    theirs = None if trouble == "deleted file" else web.read(note.file).replace("one\n", "W\n")
    web.push({note.file: theirs, "memories/new.md": "New\n", "README.md": "Theirs\n"})
    (a.store / "README.md").write_text("Ours\n")
    a.memories.edit(note.id, text="A\ntwo")
    driver = ["-c", "merge.gitmemo.driver=git merge-file %A %O %B"] if theirs else []
    git(a.store, *driver, "pull", check=False)
    assert is_merging(a) and a.texts() == ["A\ntwo", "New"]
    assert any("half done" in check.detail for check in a.memories.checks())
    converge(a)
    merged = a.memories.get(note.id)
    assert not is_merging(a) and merged.is_active
    assert {merged.text, *(r.text for r in merged.rivals)} == {
        "A\ntwo",
        *(["W\ntwo"] * bool(theirs)),
    }
    assert (a.store / "README.md").read_text() == "Theirs\n"


def test_what_was_typed_during_a_half_done_merge_is_kept(a, note, web):
    web.push({note.file: None, "memories/new.md": "New\n", "README.md": "Theirs\n"})
    (a.store / "README.md").write_text("Ours\n")
    a.memories.pin(note.id)
    git(a.store, "pull", check=False)
    (a.store / "memories/new.md").write_text("New, and corrected\n")
    (a.store / "README.md").write_text("Both\n")
    a.memories.remember("Any write finishes it")
    assert a.texts() == ["Any write finishes it", "New, and corrected", "one\ntwo"]
    assert git(a.store, "show", "HEAD:README.md") == "Both"
    assert git(a.store, "status", "--porcelain") == ""


@pytest.mark.parametrize("mended_by", ["the puller", "a teammate"])
def test_case_9_follows_a_plain_merge(a, b, note, mended_by):
    other = a.memories.remember("Other")
    a.memories.sync(), b.share()
    a.memories.forget(other.id), a.memories.sync()
    b.memories.remember("Other", supersedes=[note.id])
    git(b.store, "pull")
    assert b.texts() == [note.text]
    git(b.store, "push")
    mender = b if mended_by == "the puller" else a
    mender.memories.sync()
    assert "superseded" not in git(mender.store, "show", f"HEAD:{note.file}")


def test_a_dispute_names_the_author_of_a_web_edit(a, note, web):
    web.push({note.file: web.read(note.file).replace("one\n", "W\n")})
    a.memories.edit(note.id, text="A\ntwo")
    shutil.copytree(a.home, a.home.with_name("before"))
    expected = {("A\ntwo", "a@example.com"), ("W\ntwo", "web@example.com")}
    a.memories.team.sync(push=False)
    assert versions(a) == expected
    a.home = a.home.with_name("before")
    git(a.store, "pull")
    assert versions(a) == expected


def test_web_edits_arrive_as_their_authors_work(a, b, note, joined, web, converge):
    web.push({note.file: web.read(note.file).replace("one\n", "W\n"), "memories/n.md": "New\n"})
    b.memories.team.sync(push=False)
    converge(a, b)
    assert {(m.text, m.writer) for m in a.memories.list()} == {
        ("W\ntwo", "web@example.com"),
        ("New", "web@example.com"),
    }


def test_an_unsafe_name_that_git_checked_out_is_renamed(a, web):
    web.push({"memories/why: this?.md": "Odd\n"})
    git(a.store, "pull")
    a.memories.remember("Any write")
    assert a.texts() == ["Any write", "Odd", "one\ntwo"]
    assert git(a.store, "status", "--porcelain") == ""


def test_a_store_made_by_git_clone_is_set_up_at_its_first_write(b, world, note):
    os.makedirs(b.store.parent)
    git(world.folder, "clone", "--branch=gitmemo", str(world.remote), str(b.store))
    b.memories.remember("Mine")
    assert "merge-driver" in git(b.store, "config", "merge.gitmemo.driver")
    assert b.texts() == ["Mine", "one\ntwo"]
