"""Memories go only where this checkout's user has agreed."""

import pytest
from traces import published
from world import Clone, git

from gitmemo.errors import RemoteError


@pytest.mark.parametrize("was_shared", [True, False])
@pytest.mark.parametrize("setting", ["pushurl", "pushInsteadOf"])
def test_share_goes_to_the_push_url(a, world, setting, was_shared):
    private = world.bare("elsewhere/acme/app.git")
    if was_shared:
        a.share()
    if setting == "pushurl":
        a.git("config", "remote.origin.pushurl", str(private))
    else:
        a.git("config", f"url.{private}.pushInsteadOf", str(world.remote))
    a.memories.remember("Our fork")
    a.run("sync", status=1)
    assert published(private) == "" and str(private) in a.run("share", "--yes").stderr
    a.memories.sync()
    assert "our fork" in published(private) and "our fork" not in published(world.remote)
    assert "moved" not in published(world.remote)


def test_a_push_url_that_is_set_later_stops_the_push_until_the_user_names_a_url(a, world):
    a.share()
    a.git("remote", "set-url", "--push", "origin", "DISABLED")
    a.memories.remember("Our fork")
    assert "nothing was sent" in a.run("sync", status=1).stderr
    assert "push URL" in a.run("share", "--yes", status=1).stderr
    assert "our fork" not in published(world.remote)
    a.run("share", world.remote, "--yes")
    assert "our fork" in published(world.remote)


@pytest.mark.parametrize(
    ("first", "second", "is_one"),
    [
        ("https://h.example/acme/app", "https://h.example:8443/acme/app", False),
        ("https://h.example:8443/acme/app", "https://h.example/acme/app", False),
        ("git@h.example:acme/app", "ssh://git@h.example:2222/acme/app", False),
        ("https://h.example/acme/app", "https://me@h.example:443/acme/app.git", True),
        ("https://h.example:3000/acme/app", "ssh://git@h.example:2222/acme/app", True),
    ],
)
def test_two_servers_on_one_host_have_two_stores(a, b, first, second, is_one):
    twin = Clone(b.folder, a.home)
    a.git("remote", "set-url", "origin", first), twin.git("remote", "set-url", "origin", second)
    a.memories.remember("First"), twin.memories.remember("Second")
    assert a.texts() == (["First", "Second"] if is_one else ["First"])
    assert a.memories.project.id == twin.memories.project.id == "acme/app"


@pytest.fixture
def moved(a, b, world, shared):
    old = a.memories.remember("Old value")
    a.memories.sync(), b.memories.sync()
    a.memories.forget(old.id), a.memories.sync()
    a.memories.remember("Only for the new place")
    private = world.bare("acme/private.git")
    said = a.run("share", private, "--yes").stderr
    assert "Old value" in said and "teammates stop pushing" in said
    return private


def test_teammates_stop_pushing_to_the_old_branch_until_they_follow(a, b, world, moved):
    b.memories.remember("Initech is leaving")
    with pytest.raises(RemoteError, match=r"private\.git"):
        b.memories.sync()
    assert "private.git" in b.run("status").stdout and "private.git" in b.memories.context().text
    assert "private.git" in b.run("share", "--yes", status=1).stderr
    assert not any(text in published(world.remote) for text in ("initech", "new place"))
    b.run("share", moved, "--yes"), a.memories.sync()
    assert a.texts() == b.texts() == ["Initech is leaving", "Only for the new place"]
    assert "MOVED.md" not in git(moved, "ls-tree", "gitmemo")


def test_a_teammate_may_stay_and_a_newcomer_is_told(b, world, moved):
    assert "private.git" in world.clone("c").run("init", "--no-hooks").stderr
    b.memories.remember("Staying")
    b.run("share", world.remote, "--yes"), b.memories.sync()
    assert "staying" in published(world.remote)


def test_another_url_of_the_same_repository_is_no_move(a, b, world, shared):
    a.run("share", f"file://{world.remote}", "--yes")
    b.memories.remember("Still here"), b.memories.sync()
    assert "still here" in published(world.remote)


@pytest.fixture
def notes(a, shared, tmp_path):
    (a.folder / ".gitignore").write_text("ignored/\n")
    for folder in (a.folder / "docs", a.folder / "ignored", tmp_path / "outside"):
        folder.mkdir()
        (folder / "note.md").write_text(f"From {folder.name}\n")
    (a.folder / "docs/link.md").symlink_to(tmp_path / "outside/note.md")
    return a.folder


def test_an_import_asks_first_and_keeps_private_files_personal(a, notes, tmp_path):
    paths = ["docs/note.md", "docs/link.md", "ignored"]
    said = a.run("import", *paths, status=1).stderr
    assert "From docs" in said and "From ignored" not in said and a.texts() == []
    a.run("import", *paths, "--yes")
    scopes = {memory.text: memory.scope for memory in a.memories.list()}
    assert scopes == {
        "From docs": "project",
        "From ignored": "personal",
        "From outside": "personal",
    }


def test_a_scope_that_is_given_or_is_in_json_lines_holds(a, notes):
    (notes / "ignored/all.jsonl").write_text('{"text": "Line", "scope": "project"}\n')
    a.run("import", "ignored/all.jsonl", "--yes")
    a.run("import", "ignored/note.md", "--scope", "project", "--yes")
    assert [memory.scope for memory in a.memories.list()] == ["project", "project"]


def test_the_bridge_refuses_a_folder_that_another_project_uses(world, tmp_path):
    first, second = (Clone(tmp_path / name, tmp_path / "one-home") for name in ("a_b", "a-b"))
    for clone in (first, second):
        git(tmp_path, "init", "--quiet", clone.folder.name)
        clone.memories.remember(f"Rule of {clone.folder.name}", type="rule")
    first.run("bridge", "claude")
    assert "Another project" in second.run("bridge", "claude", status=1).stderr
    first.run("bridge", "claude", "--off")
    assert second.json("bridge", "claude")["mirrored"] == 1
