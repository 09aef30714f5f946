import pytest


def provider(clone):
    return clone.memories.workspace.settings["llm.provider"]


def test_a_dry_run_shows_the_diff_but_no_neighbouring_key(a, scratch_home):
    state = scratch_home / ".claude.json"
    state.write_text('{\n  "apiKey": "hush",\n  "theme": "dark"\n}\n')

    shown = a.run("install", "claude", "--dry-run", "--yes").stdout

    assert '+  "mcpServers": {' in shown
    assert "hush" not in shown
    assert list(scratch_home.iterdir()) == [state]
    assert "gitmemo" not in state.read_text()
    assert provider(a) == "none"


def test_install_says_what_is_left_to_approve_and_spends_nothing_unasked(a):
    done = a.run("install", "codex", "--project")

    assert "/hooks" in done.stdout
    assert "Trust this project" in done.stdout
    assert "spends your model calls" in done.stderr
    assert provider(a) == "none"
    assert (a.folder / ".codex/hooks.json").exists()


@pytest.mark.parametrize("consent", ["--yes", "--capture"])
def test_capture_uses_the_agent_from_consent_until_uninstall(consent, a):
    assert a.json("install", "gemini", consent)["level"] == "user"
    assert provider(a) == "gemini"

    assert {change["action"] for change in a.json("uninstall")["changes"]} == {"delete"}
    assert provider(a) == "none"


def test_a_model_that_is_already_chosen_stays(a):
    a.memories.configure("llm.provider", "openai")
    a.run("install", "claude", "--yes")
    a.run("uninstall")
    assert provider(a) == "openai"


def test_project_level_needs_a_checkout(a, tmp_path):
    a.folder = tmp_path
    assert "not a code checkout" in a.run("install", "claude", "--project", status=1).stderr
