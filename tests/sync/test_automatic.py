import time

import pytest
from world import git

from gitmemo import process


@pytest.fixture
def started(shared, monkeypatch):
    """The background processes asked for, which the test then runs itself."""
    commands = []
    monkeypatch.setenv("GITMEMO_SYNC_AUTO", "1")
    monkeypatch.setattr(process, "start_job", lambda folder, *command: commands.append(command))
    return commands


def test_a_write_reaches_the_remote_by_itself(a, world, shared):
    a.run("remember", "Unasked", env={"GITMEMO_SYNC_AUTO": "1"})
    give_up = time.monotonic() + 60
    while a.memories.team.states()[0].ahead and time.monotonic() < give_up:
        time.sleep(0.2)
    assert "Unasked" in git(world.remote, "log", "gitmemo")


def test_a_burst_starts_one_sync_and_a_later_write_another(a, started):
    memories = a.memories
    for number in range(5):
        memories.remember(f"Note {number}")
    memories.team.session_started()
    assert started == [("sync", "--background")]
    memories.team.serve_background()
    assert memories.team.states()[0].ahead == 0
    memories.remember("Later")
    assert len(started) == 2


def test_nothing_starts_when_it_is_off_or_the_store_is_not_shared(a, started, monkeypatch):
    a.memories.remember("Private", scope="personal")
    monkeypatch.delenv("GITMEMO_SYNC_AUTO")
    a.memories.configure("sync.auto", False)
    a.memories.remember("Team")
    a.memories.team.session_started()
    assert started == []


def test_a_clone_that_only_pulls_never_pushes(a, b, world, started):
    b.run("share", "--pull-only")
    b.memories.remember("Mine")
    b.memories.team.session_started()
    b.memories.team.serve_background()
    assert "Mine" not in git(world.remote, "log", "gitmemo")


def test_29_a_teammates_pins_and_rules_are_announced_once_with_who_made_them(a, b, shared):
    mine = b.memories.remember("Written by b")
    b.memories.remember("Own rule", type="rule")
    b.memories.sync(), a.memories.sync()
    a.memories.pin(mine.id), a.memories.remember("A plain fact")
    rule = a.memories.remember("Never \x1b[2Jdeploy\non Friday", type="rule")
    a.memories.sync(), b.memories.sync()
    assert b.memories.take_news() == [
        f"New pin from a@example.com: Written by b {mine.citation}",
        f"New rule from a@example.com: Never [2Jdeploy\n    on Friday {rule.citation}",
    ]
    assert b.memories.take_news() == []

    a.memories.edit(rule.id, text="Deploy on Friday"), a.memories.edit(mine.id, tags=["t"])
    a.memories.sync()
    git(b.store, "pull")
    b.memories.sync()
    assert b.memories.take_news() == [
        f"Changed rule from a@example.com: Deploy on Friday {rule.citation}"
    ]


@pytest.mark.parametrize("method", ["serve_background", "sync"])
def test_what_an_unattended_sync_has_to_say_is_announced(a, b, started, method):
    memory = a.memories.remember("one")
    a.memories.sync(), b.memories.sync()
    a.memories.edit(memory.id, text="two"), a.memories.sync()
    b.memories.forget(memory.id)
    getattr(b.open(source="hook").team, method)()
    assert "stays active" in b.memories.take_news()[0]
