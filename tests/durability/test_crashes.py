"""Kills, a full disk, locks and crowds. KILLS and FULL_DISKS in the environment set how many."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import crashes
import pytest
from world import git

from gitmemo.errors import BusyError, GitError
from gitmemo.store import worktree
from gitmemo.store.worktree import WritableWorktree

needs_fork = pytest.mark.skipif(sys.platform != "linux", reason="It forks.")


@needs_fork
def test_a_killed_command_is_whole_or_absent_and_needs_no_repair(world):
    print(crashes.kill_at_random(world, int(os.environ.get("KILLS", 4))))


def test_a_full_disk_loses_nothing_and_still_lets_one_read(tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    mounting = 'mount -t tmpfs -o size=64m none "$0" && exec "$@"'
    on_small_disk = ["unshare", "--map-root-user", "--mount", "sh", "-c", mounting, disk]
    if not shutil.which("unshare") or subprocess.run([*on_small_disk, "true"]).returncode:
        pytest.skip("It needs a mount namespace.")
    program = [sys.executable, crashes.__file__, disk, tmp_path, os.environ.get("FULL_DISKS", "4")]
    tally = json.loads(subprocess.check_output([*on_small_disk, *program]))
    print(tally)
    assert not all(outcome.endswith("finished") for outcome in tally)


@needs_fork
def test_32_writers_at_once_make_32_commits_in_a_new_store(a, tmp_path):
    texts = [f"Note {number:02}" for number in range(32)]
    writers = [crashes.Command(a, ["remember", text], tmp_path / text) for text in texts]
    assert [writer.wait() for writer in writers] == [0] * 32
    assert a.texts() == texts
    assert sorted(a.subjects()[:-1]) == [f"remember: {text}" for text in texts]
    assert git(a.store, "status", "--porcelain") == ""


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(worktree, "_GIT_LOCK_WAIT", 0.05)


def test_a_leftover_lock_is_named_and_left_alone_and_the_text_is_kept(a, impatient):
    a.memories.remember("First")
    lock = a.store / ".git/index.lock"
    lock.touch()
    with pytest.raises(BusyError, match=r"index\.lock") as refusal:
        a.memories.remember("Second")
    assert Path(refusal.value.hint.split(" kept in ")[1]).read_text() == "Second\n"
    assert lock.exists() and a.texts() == ["First"]
    assert any("index.lock" in check.detail for check in a.memories.checks())


def test_a_lock_that_someone_takes_during_our_write_is_not_removed(a, impatient, monkeypatch):
    a.memories.remember("First")
    lock, apply = a.store / ".git/index.lock", WritableWorktree.apply
    with monkeypatch.context() as patch, pytest.raises(GitError, match=r"index\.lock"):
        patch.setattr(
            WritableWorktree, "apply", lambda *arguments: (lock.touch(), apply(*arguments))
        )
        a.memories.remember("Second")
    with pytest.raises(BusyError):
        a.memories.remember("Third")
    lock.unlink()
    assert a.texts() == ["First", "Second"]


def test_a_file_cut_short_by_a_crash_is_finished_and_a_later_hand_edit_is_kept(a, monkeypatch):
    cut, edited = a.memories.remember("Cut"), a.memories.remember("Edited")

    def crash(follower, old, before, after):
        (a.store / cut.file).write_bytes(after[cut.file].content[:20])
        (a.store / ".git/index.lock").touch()
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(WritableWorktree, "apply", crash)
        a.memories.forget(cut, edited)
    path = a.store / edited.file
    path.write_text(path.read_text().replace("Edited", "Edited by hand"))
    a.memories.remember("Next")
    assert a.memories.get(cut.id).status == "forgotten"
    assert a.texts() == ["Edited by hand", "Next"]
    assert git(a.store, "status", "--porcelain") == ""
