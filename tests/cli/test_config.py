import pytest


@pytest.mark.parametrize(("name", "value"), [("types", "adr, run book"), ("sync.timeout", "0")])
def test_a_value_that_could_not_work_is_refused(a, name, value):
    before = a.memories.settings()
    assert f"Bad {name}" in a.run("config", name, value, status=1).stderr
    assert a.memories.settings() == before


def test_a_choice_is_read_in_any_case(a):
    assert a.json("config", "default_scope", "Personal") == {"default_scope": "personal"}


def test_a_variable_that_overrides_the_new_value_is_named(a):
    assert "GITMEMO_SYNC_AUTO overrides" in a.run("config", "sync.auto", "true").stderr


def test_a_mistyped_kind_is_named_with_its_line(a):
    a.memories.remember("Text")
    (a.store / "gitmemo.yaml").write_text("format: 1\nkind: projects\n")
    assert "gitmemo.yaml:2: Bad kind" in a.run("list").stderr
