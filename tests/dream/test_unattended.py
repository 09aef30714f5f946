import time

import pytest

from gitmemo.dream.schedule import Schedule
from gitmemo.state import DREAM_SCHEDULE
from gitmemo.store.bulk import add_many

LONG_AGO = "2020-01-01T00:00:00Z"


@pytest.fixture(autouse=True)
def dreaming(monkeypatch):
    monkeypatch.setenv("GITMEMO_DREAM_AUTO", "1")
    monkeypatch.setenv("GITMEMO_DREAM_SESSIONS", "2")


def fill(clone, lasting, expired):
    records = [{"text": f"lasting{number}"} for number in range(lasting)]
    records += [{"text": f"expired{number}", "expires": LONG_AGO} for number in range(expired)]
    add_many(clone.memories._workspace, "import", records)


def make_due(clone):
    schedule = Schedule(clone.memories._workspace)
    schedule.state.write(DREAM_SCHEDULE, time.time() - 25 * 3600, "since")
    schedule.state.write(DREAM_SCHEDULE, ["one", "two"], "sessions")
    return schedule


def test_the_gate_needs_both_hours_and_distinct_sessions(a):
    fill(a, 1, 0)
    for session in ("one", "one"):
        a.open(session=session).dreams.session_started()
    assert "0 of 24 hours and 1 of 2 sessions" in a.run("status").stdout
    a.open(session="two").dreams.session_started()
    schedule = Schedule(a.memories._workspace)
    assert not schedule.is_due
    schedule.state.write(DREAM_SCHEDULE, time.time() - 25 * 3600, "since")
    assert schedule.is_due


def test_a_due_dream_runs_in_the_background_and_leaves_one_notice(a):
    fill(a, 9, 1)
    make_due(a)
    a.memories.dreams.session_started()
    deadline = time.monotonic() + 60
    while not a.memories.take_news(keep=True) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert a.memories.take_news() == ["A dream made 1 prune; `gitmemo log` lists them."]
    assert a.memories.take_news() == []
    assert a.subjects()[0] == "dream: 1 prune"


def test_one_automatic_dream_runs_at_a_time(a):
    fill(a, 9, 1)
    with make_due(a).locked():
        a.memories.dreams.dream_if_due()
    assert a.subjects()[0].startswith("import")


def test_over_a_fifth_is_pruned_only_when_asked(a):
    fill(a, 20, 6)
    make_due(a)
    a.memories.dreams.dream_if_due()
    assert "Held back 6 prunes" in a.memories.take_news()[0]
    assert "Held back 6 prunes" in a.run("dream", "--auto").stderr
    assert len(a.json("dream", "--yes")["prunes"]) == 6


@pytest.mark.parametrize("undo", [True, False])
def test_what_was_brought_back_is_not_pruned_again_unasked(a, undo):
    fill(a, 9, 1)
    memories = a.memories
    [prune] = memories.dreams.apply(memories.dreams.plan()).done
    memories.undo() if undo else memories.restore(prune.memory.id)
    assert memories.dreams.apply_unasked(memories.dreams.plan()).done == []


def test_a_session_in_a_project_without_memories_writes_nothing(a):
    a.memories.dreams.session_started()
    assert not a.home.exists()


def test_auto_lists_only_what_it_did(a):
    fill(a, 9, 1)
    assert "Prune: " in a.run("dream", "--auto").stdout
    a.run("undo")
    assert "Prune: " not in a.run("dream", "--auto").stdout
