import sys

import pytest
from world import FAKE_TOKEN


def test_tags_are_removed_as_they_were_typed(a):
    memory = a.json("remember", "Text", "--tag", "one, two", "--tag", "three")
    assert a.json("edit", memory["id"], "--untag", "one, two")["tags"] == ["three"]


def test_an_empty_value_clears_a_number(a):
    memory = a.memories.remember("Text", confidence=0.2, importance=0.1)
    edited = a.json("edit", memory.id, "--confidence", "", "--importance", "")
    assert (edited["confidence"], edited["importance"]) == (1, 0.6)
    a.run("edit", memory.id, "--confidence", "2", status=2)


def test_a_detached_head_has_no_branch_to_move_to(a):
    memory = a.memories.remember("Text")
    a.git("switch", "--detach")
    assert "detached" in a.run("edit", memory.id, "--scope", "branch", status=1).stderr


@pytest.mark.parametrize(("scope", "session"), [("project", None), ("session", "second")])
def test_a_new_scope_drops_the_earlier_session(a, scope, session):
    memory = a.open(session="first").remember("Text", scope="personal", session="first")
    assert a.open(session="second").edit(memory.id, scope=scope).session == session


def test_a_secret_typed_in_the_editor_is_kept_nowhere_unless_allowed(a, tmp_path):
    memory = a.memories.remember("Text")
    script = tmp_path / "editor.py"
    script.write_text(f"import sys; open(sys.argv[1], 'a').write('Sample {FAKE_TOKEN}')")
    editor = {"EDITOR": f'"{sys.executable}" "{script}"'}
    a.run("edit", memory.id, env=editor, status=1)
    (kept,) = (a.home / "unsaved").iterdir()
    assert "Sample" in kept.read_text()
    assert FAKE_TOKEN not in kept.read_text()
    assert FAKE_TOKEN in a.json("edit", memory.id, "--allow-secret", env=editor)["text"]


def test_fields_that_a_known_text_does_not_take_are_named(a):
    a.run("remember", "Text", "--type", "rule")
    again = a.run("remember", "Text", "--type", "pitfall", "--title", "Title", "--tag", "new")
    assert "keeps its type, title." in again.stderr
    assert a.run("remember", "Text", "--type", "rule").stderr == ""


def test_restoring_an_expired_memory_says_why_it_stays_hidden(a):
    memory = a.memories.remember("Text", expires="2020-01-01")
    assert "expired" not in a.run("forget", memory.id).stderr
    assert "expired on 2020-01-01" in a.run("restore", memory.id).stderr
