import time

import pytest

from gitmemo import GitmemoError


def test_the_log_says_who_changed_which_field(a):
    memory = a.memories.remember("Port 80")
    a.memories.remember("Unrelated")
    a.memories.edit(memory.id, text="Port 81", tags=["web"])
    edit, remember = a.json("log", memory.id)
    assert (edit["author"], remember["operation"]) == ("a@example.com", "remember")
    changes = [(change["field"], change["before"], change["after"]) for change in edit["changes"]]
    assert changes == [("text", "Port 80", "Port 81"), ("tags", [], ["web"])]


def test_undo_walks_back_through_both_stores(a):
    memory = a.memories.remember("One")
    a.memories.remember("Mine", scope="personal", pinned=True)
    a.memories.edit(memory.id, text="Two")
    a.memories.undo()
    assert a.texts() == ["Mine", "One"]
    a.memories.undo(2)
    assert a.texts() == []
    assert len(a.subjects()) == 5
    with pytest.raises(GitmemoError, match="0 operations"):
        a.memories.undo()


def test_undoing_a_new_value_brings_the_old_one_back(a):
    a.memories.remember("Port 80", key="web.port")
    a.memories.remember("Port 81", key="web.port")
    a.memories.undo()
    assert a.texts() == ["Port 80"]


def test_undo_leaves_a_teammates_work_alone(a, b, shared):
    memory = a.memories.remember("Shared")
    a.memories.edit(memory.id, tags=["mine"])
    a.memories.sync(), b.memories.sync()
    b.memories.edit(memory.id, text="Improved", tags=["mine", "theirs"])
    b.memories.sync(), a.memories.sync()
    before = a.subjects()
    with pytest.raises(GitmemoError, match="changed since"):
        a.memories.undo(2)
    assert a.subjects() == before
    a.memories.undo()
    assert a.texts() == ["Improved"]
    assert a.memories.get(memory.id).tags == ("theirs",)


def test_the_log_shows_a_merges_dispute_and_what_can_be_undone(a, b, shared):
    memory = a.memories.remember("Port 80")
    a.memories.sync(), b.memories.sync()
    a.memories.edit(memory.id, text="Port 81"), b.memories.edit(memory.id, text="Port 82")
    a.memories.sync(), b.memories.sync()
    merge, *earlier = b.memories.log(memory.id)
    assert "rivals" in merge.revisions[0].fields()
    assert [entry.subject for entry in earlier if entry.undoable] == ["edit: Port 82"]


def test_undo_takes_back_team_settings_in_their_turn(a):
    memories = a.memories
    memory = memories.remember("Stays")
    before = (a.store / "gitmemo.yaml").read_text()
    memories.configure("types", "adr")
    memories.configure("retention.adr", "30")
    memories.edit(memory.id, tags=["tag"])
    memories.configure("retention.adr", "60")
    assert memories.undo() == ["config: retention.adr = 60"]
    assert memories.settings()["retention.adr"] == 30
    memories.undo(3)
    assert (a.store / "gitmemo.yaml").read_text() == before
    assert [(kept.text, kept.tags) for kept in memories.list()] == [("Stays", ())]


def test_undo_leaves_a_setting_that_a_teammate_changed_since(a, b, shared):
    a.memories.configure("retention.event", "30")
    a.memories.sync(), b.memories.sync()
    b.memories.configure("retention.event", "60")
    b.memories.sync(), a.memories.sync()
    with pytest.raises(GitmemoError, match="changed since"):
        a.memories.undo()


def test_undo_does_not_pass_over_a_purge(a):
    doomed = a.memories.remember("Doomed")
    a.memories.remember("Stays")
    a.memories.purge(doomed.id)
    a.memories.remember("Later")
    a.memories.undo()
    with pytest.raises(GitmemoError, match="purge, which cannot be undone"):
        a.memories.undo()
    assert a.texts() == ["Stays"]


def test_undoing_a_forget_makes_no_twin_and_names_a_dispute(a, b, shared):
    old = [a.memories.remember("Same"), a.memories.remember("Port 80", key="web.port")]
    a.memories.forget(*old)
    a.memories.sync(), b.memories.sync()
    b.memories.remember("Same"), b.memories.remember("Port 81", key="web.port")
    b.memories.sync(), a.memories.sync()
    assert "web.port has several values" in a.run("undo").stderr
    assert a.texts() == ["Port 80", "Port 81", "Same"]


def test_undoing_a_move_says_what_the_team_keeps(a, shared):
    a.memories.edit(a.memories.remember("Mine", scope="personal").id, scope="project")
    assert "stays in the team's history" in a.run("undo").stderr


def test_undo_keeps_the_true_order_when_the_clock_steps_back(a, monkeypatch):
    with monkeypatch.context() as patch:
        later = time.time() + 3600
        patch.setattr(time, "time", lambda: later)
        patch.setattr(time, "time_ns", lambda: int(later * 1e9))
        a.memories.remember("First")
    a.memories.remember("Second", scope="personal")
    assert a.memories.undo(2) == ["remember: Second", "remember: First"]


def test_a_made_up_address_makes_no_teammates_work_mine(a, b, shared):
    for clone in (a, b):
        clone.git("config", "--unset", "user.email")
        clone.memories.remember(f"By {clone.folder.name}"), clone.memories.sync()
    a.memories.sync()
    assert a.memories.undo() == ["remember: By a"]


def test_a_configured_address_makes_my_other_machines_work_mine(a, b, shared):
    b.git("config", "user.email", "a@example.com")
    b.memories.remember("From the laptop"), b.memories.sync(), a.memories.sync()
    assert a.memories.undo() == ["remember: From the laptop"]
