import pytest
from world import git

from gitmemo.store.bulk import add_many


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


def test_13_unrelated_histories_join_and_keep_both(a, b):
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


def test_14_a_forget_is_not_undone_by_an_idle_clone_or_by_capture(a, b, note):
    a.memories.forget(note.id)
    b.memories.remember("Other")
    converge(a, b)
    add_many(b.open(source="capture")._workspace, "capture", [{"text": note.text}])
    assert a.texts() == b.texts() == ["Other"]


def test_15_a_hand_edit_leaves_the_machine(a, b, note):
    file = a.store / note.file
    file.write_text(file.read_text().replace("two", "three"))
    converge(a, b)
    assert b.texts() == ["one\nthree"]


def test_resolve_refuses_a_number_that_now_means_another_version(a, b, world, shared):
    memory, c = a.memories.remember("Timeout 10"), world.clone("c")
    a.memories.sync(), b.memories.sync(), c.share()
    for clone, seconds in ((a, 20), (b, 30), (c, 40)):
        clone.memories.edit(memory.id, text=f"Timeout {seconds}")
    b.memories.sync(), a.memories.sync()
    a.run("conflicts")
    c.memories.sync(), a.run("pull")
    assert "changed since" in a.run("resolve", memory.id, "--keep", "1", status=1).stderr
    shown = a.json("conflicts")[0]["versions"][0]["text"]
    assert a.json("resolve", memory.id, "--keep", "1")[0]["text"] == shown


def test_harmless_words_do_not_add_up_to_a_secret_in_commit_messages(a):
    a.share()
    for text in (
        "Choose a language standard to compile for (C++98/C++11/C++14/C++17): `g++ -std=c++17`",
        "Rotate the API key every quarter",
        "FTP download with username and password: `aria2c --ftp-user {{username}} {{url}}`",
        "Enumerate using given login credentials: `enum4linux -u {{user_name}} -p {{password}}`",
    ):
        a.memories.remember(text)
    assert [result.sent for result in a.memories.sync()] == [4]
