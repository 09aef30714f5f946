"""A server's own commits need no new scan, and still no hand edit slips by."""

import sys

import pytest
from world import git

from gitmemo import Cache
from gitmemo.store.worktree import Worktree, WritableWorktree


@pytest.fixture
def note(a):
    return a.memories.remember("Use port 80")


@pytest.fixture
def served(a, note):
    memories = a.open(cache=Cache())
    memories.list()
    return memories


@pytest.fixture
def scans(monkeypatch):
    started, start_scan = [], Worktree.start_scan

    def counted(worktree):
        started.append(worktree)
        return start_scan(worktree)

    monkeypatch.setattr(Worktree, "start_scan", counted)
    return started


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux has the watches.")
def test_a_server_does_not_scan_again_after_its_own_commit(a, note, served, scans):
    for port in (81, 82):
        served.edit(note.id, text=f"Use port {port}")
    assert (served.get(note.id).text, scans) == ("Use port 82", [])


@pytest.mark.parametrize("target", ["the same file", "another file", "a commit"])
def test_a_change_during_a_servers_commit_is_seen(a, note, served, monkeypatch, target):
    apply = WritableWorktree.apply

    def apply_and_meddle(*arguments):
        kept = apply(*arguments)
        path = a.store / note.file
        if target == "another file":
            path.with_name("other.md").write_text("Use port 99\n")
        else:
            path.write_text(path.read_text().replace("port 81", "port 99"))
        if target == "a commit":
            git(a.store, "-c", "user.name=A", "-c", "user.email=a@example.com", "commit", "-am99")
        return kept

    monkeypatch.setattr(WritableWorktree, "apply", apply_and_meddle)
    served.edit(note.id, text="Use port 81")
    assert "Use port 99" in [memory.text for memory in served.list()]


def test_what_another_process_just_saved_is_found_without_a_scan(a, served, scans):
    saved = a.json("remember", "Releases ship on Tuesday")
    assert (served.get_just_saved(saved["id"]).text, scans) == (saved["text"], [])


def test_a_write_uses_the_scan_that_was_started_for_it(a, note, scans, monkeypatch):
    monkeypatch.setattr("gitmemo.store.store._RESCAN_SECONDS", 3600)
    memories = a.open()
    memories.prepare_to_read()
    memories.remember("Other")
    assert len(scans) == 1


def test_a_write_looks_again_if_that_scan_is_old(a, note, monkeypatch):
    memories = a.open()
    memories.prepare_to_read()
    memories._workspace.project_store._started_scan.wait()
    (a.store / "memories/other.md").write_text("Made by hand\n")
    monkeypatch.setattr("gitmemo.store.store._RESCAN_SECONDS", 0)
    memories.remember("Other")
    assert git(a.store, "status", "--porcelain") == ""
