import pytest
from world import FAKE_TOKEN, git

from gitmemo import GitmemoError


def converge(a, b):
    for clone in (a, b, a):
        clone.memories.sync()
    assert git(a.store, "rev-parse", "HEAD") == git(b.store, "rev-parse", "HEAD")
    assert git(a.store, "status", "--porcelain") == git(b.store, "status", "--porcelain") == ""


@pytest.fixture
def note(a, b, shared):
    memory = a.memories.remember("one\ntwo")
    converge(a, b)
    return memory


def test_unrelated_histories_join_and_keep_both(a, b):
    a.memories.remember("x"), b.memories.remember("y")
    a.share(), b.share()
    converge(a, b)
    assert a.texts() == ["x", "y"]


def test_a_pin_and_a_retag_both_stay(a, b, note):
    a.memories.pin(note.id), b.memories.edit(note.id, tags=["t"])
    converge(a, b)
    merged = a.memories.get(note.id)
    assert (merged.pinned, merged.tags) == (True, ("t",))


@pytest.mark.parametrize(
    ("choice", "count"), [({"keep": 2}, 1), ({"both": True}, 2), ({"text": "three"}, 1)]
)
def test_edits_to_one_line_are_a_dispute_until_resolved(a, b, note, choice, count):
    a.memories.edit(note.id, text="A\ntwo"), b.memories.edit(note.id, text="B\ntwo")
    converge(a, b)
    (dispute,) = a.memories.team.conflicts()
    assert set(dispute.versions) == {("A\ntwo", "a@example.com"), ("B\ntwo", "b@example.com")}
    a.memories.team.resolve(note.id, **choice)
    converge(a, b)
    assert (b.memories.team.conflicts(), len(b.texts())) == ([], count)


def test_a_forget_is_not_undone_by_an_idle_clone(a, b, note):
    a.memories.forget(note.id)
    b.memories.remember("Other")
    converge(a, b)
    assert a.texts() == ["Other"]


def test_a_secret_committed_with_plain_git_stops_the_push(a, world, note):
    (a.store / "memories/leak.md").write_text(FAKE_TOKEN)
    git(a.store, "add", ".")
    git(a.store, "-c", "user.name=a", "-c", "user.email=a@x", "commit", "-m", "Add")
    with pytest.raises(GitmemoError, match="secret"):
        a.memories.sync()
    assert "leak" not in git(world.remote, "ls-tree", "-r", "gitmemo")


def test_a_first_remote_brings_the_memories_along(a, world):
    a.git("remote", "remove", "origin")
    a.memories.remember("Team"), a.memories.remember("Mine", scope="personal")
    a.git("remote", "add", "origin", str(world.remote))
    assert a.texts() == ["Mine", "Team"]
    assert "project: acme/app" in (a.store / "gitmemo.yaml").read_text()


def test_a_renamed_repository_names_the_move(a):
    a.memories.remember("Team"), a.memories.remember("Mine", scope="personal")
    a.git("remote", "set-url", "origin", "https://h.example/acme/renamed")
    assert "projects move" in a.run("list").stderr
    assert "projects move" in a.memories.context().text
    a.run("projects", "move")
    assert a.texts() == ["Mine", "Team"]
    assert [project["id"] for project in a.json("projects")] == ["acme/renamed"]
