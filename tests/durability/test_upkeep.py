"""A store stays quick by itself, and `status --deep` finds what is wrong with it."""

import json
import os
import time

import pytest
from world import FAKE_TOKEN, git

from gitmemo.state import file_lock
from gitmemo.store import packing


def test_a_git_index_made_stale_by_a_touch_is_refreshed(a, tmp_path):
    notes = tmp_path / "notes.jsonl"
    notes.write_text("".join(json.dumps({"text": f"Note {n}"}) + "\n" for n in range(150)))
    a.memories.exchange.import_path(notes)
    for path in a.store.glob("memories/*/*"):
        os.utime(path, (1_600_000_000, 1_600_000_000))
    reads = []
    for _ in range(2):
        store = a.memories._workspace.project_store
        store.refresh()
        reads.append(store.worktree.needless_reads)
    assert reads[0] >= 150 and reads[1] <= 3
    assert len(a.subjects()) == 2


def test_a_write_starts_packing_when_it_is_due(a, monkeypatch):
    a.memories.remember("First")
    assert not list(a.store.glob(".git/objects/pack/*.pack"))
    monkeypatch.setattr(packing, "_MAX_LOOSE_OBJECTS", -1)
    a.memories.remember("Second")
    deadline = time.monotonic() + 60
    while git(a.store, "count-objects").split()[0] != "0" and time.monotonic() < deadline:
        time.sleep(0.05)
    with file_lock(str(a.store / ".git/gitmemo/packing.lock"), wait=60):
        assert git(a.store, "count-objects").startswith("0 objects")
        assert (a.store / ".git/objects/info/commit-graph").exists()
    assert a.texts() == ["First", "Second"]


def results(clone):
    checks = clone.memories.checks(deep=True)
    return {
        c.name: c.result for c in checks if c.name in ("history", "index", "files", "plain git")
    }


@pytest.fixture
def kept(a):
    return a.memories.remember("Kept")


def test_a_sound_store_passes_with_a_hand_edit_waiting(a, kept):
    (a.store / "memories/new.md").write_text("New\n")
    assert results(a) == dict.fromkeys(("history", "index", "files", "plain git"), "pass")


def test_a_wrong_index_is_rebuilt(a, kept):
    a.memories._workspace.project_store.catalog.database.execute("UPDATE memories SET text = 'x'")
    assert results(a)["index"] == "warn"
    assert a.texts() == ["Kept"]


def test_a_lost_object_and_a_secret_fail(a, kept):
    (a.store / "memories/leak.md").write_text(FAKE_TOKEN)
    assert results(a)["files"] == "fail"
    blob = git(a.store, "rev-parse", f"HEAD:{kept.file}")
    a.memories.edit(kept.id, text="Changed")
    (a.store / ".git/objects" / blob[:2] / blob[2:]).unlink()
    assert results(a) == {"history": "fail"}
