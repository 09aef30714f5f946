"""A damaged index or ref of git's is repaired in place, and unpushed work is kept."""

import json
import shutil

import pytest
from world import git

from gitmemo import Cache
from gitmemo.git.run import Git
from gitmemo.store.worktree import WritableWorktree

BRANCH = "refs/heads/gitmemo"
SYNCED = "refs/gitmemo/synced"
TRACKING = "refs/remotes/origin/gitmemo"
NOTES = ("logs", "gitmemo/journal.json", "gitmemo/index.db")
TEXTS = ["By hand", "Never touch prod", "Port is 8080"]
DAMAGES = {
    "empty": lambda content: b"",
    "truncated": lambda content: content[: len(content) // 2],
    "garbage": lambda content: b"\xff\x00 garbage\n",
    "zeroed": lambda content: bytes(len(content)),
    "unknown": lambda content: b"1" * 40 + b"\n",
}


class Work:
    """A shared store with an edit, a forget and a pin that are not pushed, and a hand edit."""

    def __init__(self, clone):
        memories = clone.memories
        texts = ("Port is 80", "Wrong advice", "Never touch prod", "Typed")
        self.port, self.wrong, self.rule, typed = map(memories.remember, texts)
        clone.share()
        memories.edit(self.port.id, text="Port is 8080")
        memories.forget(self.wrong), memories.pin(self.rule.id)
        self.clone, self.folder = clone, clone.store
        path = self.folder / typed.file
        path.write_text(path.read_text().replace("Typed", "By hand"))
        self.head = git(self.folder, "rev-parse", "HEAD")

    def damage(self, name, how):
        path = self.folder / ".git" / name
        content = b"" if path.is_dir() else path.read_bytes()
        shutil.rmtree(path) if path.is_dir() else path.unlink()
        if how != "missing":
            path.write_bytes(DAMAGES[how](content))

    def damage_object(self, revision, how="empty"):
        oid = git(self.folder, "rev-parse", revision)
        self.damage(f"objects/{oid[:2]}/{oid[2:]}", how)

    def assert_kept(self, teammate, has_history=True):
        """The work reaches a teammate, git finds no fault, and nothing is left to repair."""
        memories = self.clone.memories
        memories.sync(), teammate.share()
        assert memories.take_notices() == []
        assert teammate.texts() == TEXTS and teammate.memories.get(self.rule.id).pinned
        assert (self.head in git(self.folder, "rev-list", "HEAD")) == has_history
        assert git(self.folder, "status", "--porcelain") == ""
        git(self.folder, "fsck", "--no-dangling")


@pytest.fixture
def work(a):
    return Work(a)


def warning_of(clone, action):
    memories = clone.memories
    action(memories)
    (warning,) = memories.take_notices()
    assert warning.startswith("Repaired damage")
    return warning


def read(memories):
    assert sorted(memory.text for memory in memories.list()) == TEXTS


def sync(memories):
    memories.sync()


@pytest.mark.parametrize("how", [*DAMAGES, "missing"])
@pytest.mark.parametrize("name", ["index", "HEAD", BRANCH])
def test_a_read_repairs_what_git_needs_for_a_scan(a, b, work, name, how):
    work.damage(name, how)
    assert warning_of(a, read).endswith(f": {name}.")
    assert git(work.folder, "rev-parse", "HEAD") == work.head
    work.assert_kept(b)


@pytest.mark.parametrize("how", ["empty", "unknown", "missing"])
@pytest.mark.parametrize("name", ["index", "HEAD", BRANCH, SYNCED])
def test_a_sync_repairs_and_goes_on(a, b, work, name, how):
    work.damage(name, how)
    assert warning_of(a, sync).endswith(f": {name}.")
    work.assert_kept(b)


@pytest.mark.parametrize("how", ["garbage", "unknown"])
def test_the_marks_of_the_remote_are_worked_out_and_other_refs_dropped(a, b, work, how):
    pushed = git(work.folder, "rev-parse", SYNCED)
    git(work.folder, "update-ref", "refs/gitmemo/left/1", "HEAD")
    git(work.folder, "update-ref", "refs/gitmemo/kept", "HEAD")
    for name in (SYNCED, TRACKING, "refs/gitmemo/left/1"):
        work.damage(name, how)
    warning_of(a, lambda memories: memories.status())
    assert git(work.folder, "rev-parse", SYNCED, TRACKING).split() == [pushed, pushed]
    assert git(work.folder, "for-each-ref", "refs/gitmemo/left") == ""
    assert git(work.folder, "rev-parse", "refs/gitmemo/kept") == work.head
    work.assert_kept(b)


@pytest.mark.parametrize("how", ["empty", "truncated", "garbage", "missing"])
def test_packed_refs_are_repaired(a, b, work, how):
    git(work.folder, "pack-refs", "--all")
    work.damage("packed-refs", how)
    warning_of(a, read)
    work.assert_kept(b)


@pytest.mark.parametrize("has_reflog", [True, False])
def test_an_old_packed_ref_does_not_pass_for_the_lost_one(a, b, work, has_reflog):
    git(work.folder, "update-ref", BRANCH, "HEAD~3"), git(work.folder, "pack-refs", "--all")
    git(work.folder, "update-ref", BRANCH, work.head)
    for name in [BRANCH] if has_reflog else [BRANCH, "logs"]:
        work.damage(name, "missing")
    warning_of(a, read)
    work.assert_kept(b)


@pytest.mark.parametrize("left", [*NOTES, "only the files"])
def test_any_one_record_is_enough_to_find_the_branch(a, b, work, left):
    for name in {BRANCH, "index", *NOTES} - {left}:
        work.damage(name, "missing")
    warning_of(a, read)
    assert git(work.folder, "rev-parse", "HEAD") == work.head
    work.assert_kept(b)


@pytest.mark.parametrize("how", ["empty", "truncated", "missing"])
def test_the_changes_of_lost_commits_are_kept_from_the_files(a, b, work, how):
    survivor = git(work.folder, "rev-parse", "HEAD~2")
    work.damage_object("HEAD~", how), work.damage_object("HEAD", how)
    assert "kept as hand edits" in warning_of(a, read)
    assert git(work.folder, "rev-parse", "HEAD") == survivor
    work.assert_kept(b, has_history=False)


def test_a_store_that_lost_every_object_starts_again_from_its_files(a, b, work):
    work.damage("objects", "missing")
    assert "kept as hand edits" in a.run("list").stderr
    assert a.texts() == TEXTS
    a.memories.sync(), b.share()
    # With no common commit left, nothing shows which text came first.
    port = b.memories.get(work.port.id)
    assert {port.text, port.rivals[0].text} == {"Port is 80", "Port is 8080"}
    assert b.memories.get(work.rule.id).pinned and not b.memories.get(work.wrong.id).is_active


@pytest.mark.parametrize("lost", ["HEAD^{tree}", "HEAD:memories", "HEAD:README.md"])
def test_a_lost_tree_or_blob_is_written_again(a, b, work, lost):
    work.damage_object(lost), work.damage("gitmemo/index.db", "garbage")
    assert warning_of(a, read).endswith(": objects.")
    work.assert_kept(b)


def test_a_lost_blob_does_not_stop_pushes_for_good(a, b, work):
    work.damage_object(f"HEAD:{work.rule.file}")
    a.run("sync", status=None), a.run("sync")
    work.assert_kept(b)


def test_the_advice_for_lost_history_brings_it_back(a, b, work):
    a.memories.sync()
    work.damage_object(f"HEAD~4:{work.port.file}", "missing")
    (check,) = (check for check in a.memories.checks(deep=True) if check.name == "history")
    assert check.result == "fail"
    a.run(*check.fix.split("`")[1].split()[1:])
    work.assert_kept(b)


def test_an_interrupted_write_is_finished_though_the_branch_is_lost(a, b, work, monkeypatch):
    def crash(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(WritableWorktree, "apply", crash)
        a.memories.edit(work.port.id, tags=["last"])
    work.damage(BRANCH, "missing"), work.damage("index", "empty")
    warning_of(a, read)
    assert a.memories.get(work.port.id).tags == ("last",)
    work.assert_kept(b)


def test_files_that_never_reach_the_disk_do_not_count_as_deleted(a, note, web):
    web.push({note.file: "x" * 300_000})
    a.memories.sync()
    (a.store / ".git/index").unlink()
    a.memories.remember("Other")
    assert a.texts() == ["Other", note.text] and a.subjects()[1] == "Update"
    assert git(a.store, "status", "--porcelain") == ""


def test_a_repository_around_the_store_is_left_alone(a, b, work):
    git(a.home, "init", "--quiet")
    work.damage("HEAD", "empty")
    warning_of(a, lambda memories: memories.forget(memories.remember("Other")))
    assert git(a.home, "count-objects").startswith("0 objects")
    work.assert_kept(b)


@pytest.mark.parametrize("name", ["index", "HEAD", BRANCH])
def test_a_server_that_watches_the_store_repairs_it(a, work, name):
    memories = a.open(cache=Cache())
    read(memories)
    work.damage(name, "missing")
    read(memories)
    assert memories.take_notices()[0].endswith(f": {name}.")


def test_a_hook_repairs_answers_and_tells_the_user(a, work):
    work.damage("index", "empty")
    event = {"hook_event_name": "SessionStart", "session_id": "s", "cwd": str(a.folder)}
    answer = a.run("hook", "claude", stdin=json.dumps(event)).stdout
    assert "Never touch prod" in answer and answer.count("Repaired damage") == 1


def test_a_broken_ref_that_only_the_context_reads_is_repaired(a, work, world):
    world.remote.rename(world.remote.with_name("offline"))
    a.run("sync", status=1)
    work.damage_object(SYNCED)
    assert "Never touch prod" in a.run("context").stdout


def test_reads_and_writes_of_a_sound_store_check_nothing(a, work, monkeypatch):
    commands, start = [], Git.start
    monkeypatch.setattr(
        Git, "start", lambda *words, **options: commands.append(words) or start(*words, **options)
    )
    a.memories.list(), a.memories.remember("Other"), a.memories.list()
    assert not [words for words in commands if "rev-list" in words]
