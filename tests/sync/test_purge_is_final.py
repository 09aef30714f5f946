"""A tombstone wins on every path by which purged text could come back."""

import os
import random

import pytest
from traces import published, remote_holds, traces
from world import World, git

from gitmemo import GitmemoError
from gitmemo.errors import RemoteError
from gitmemo.store.tombstones import Tombstones

TEXT = "Dana lives at 12 Zanzibar Street in the old town"


@pytest.fixture
def doomed(a, b, shared):
    memory = a.memories.remember(TEXT)
    a.memories.remember("Kept")
    a.memories.sync(), b.memories.sync()
    return memory


def mirror_back(world, clone):
    git(clone.store, "push", "--quiet", "--force", str(world.remote), "HEAD:refs/heads/gitmemo")


@pytest.mark.parametrize("choice", ["restore", "accept"])
def test_a_stale_mirror_is_purged_again(a, b, world, doomed, choice):
    a.memories.purge(doomed.id)
    b.memories.remember("Meanwhile")
    mirror_back(world, b)
    b.memories.sync()
    assert "purged text again" in a.run("sync", status=1).stderr and a.texts() == ["Kept"]
    a.run("sync", f"--{choice}"), b.memories.sync()
    assert a.texts() == b.texts() == ["Kept", "Meanwhile"]
    assert (traces(a), traces(b), remote_holds(world)) == ([], [], False)


def test_a_merge_of_old_history_by_plain_git_is_purged_again(a, b, world, doomed):
    a.memories.purge(doomed.id)
    git(b.store, "-c", "user.name=b", "-c", "user.email=b@x", "pull", "--no-edit")
    git(b.store, "push", "--quiet")
    newcomer = world.clone("c")
    assert "has purged text" in newcomer.run("init", "--no-hooks").stderr
    assert "now erased there" in a.run("sync").stderr
    b.memories.sync(), newcomer.run("pull")
    for clone in (a, b, newcomer):
        assert (clone.texts(), traces(clone)) == (["Kept"], [])
    assert not remote_holds(world)


def test_a_remote_that_refuses_the_rewrite_is_named_and_still_pulled(a, b, world, doomed):
    a.memories.purge(doomed.id)
    b.memories.remember("Meanwhile")
    mirror_back(world, b)
    git(world.remote, "config", "receive.denyNonFastForwards", "true")
    assert f"{world.remote} has purged text" in a.run("sync", "--restore", status=1).stderr
    b.memories.remember("Later"), b.memories.sync()
    a.run("sync", status=1)
    assert a.texts() == ["Kept", "Later", "Meanwhile"]
    git(world.remote, "config", "receive.denyNonFastForwards", "false")
    a.memories.sync(), b.memories.sync()
    assert (traces(a), traces(b), remote_holds(world)) == ([], [], False)


def test_a_purge_after_stopping_names_the_remote_and_wins_when_shared_again(a, b, world, doomed):
    a.run("share", "--stop")
    assert a.json("purge", doomed.id, "--yes")["still_at"] == [str(world.remote)]
    assert traces(a) == []
    a.share(), b.memories.sync()
    assert a.texts() == b.texts() == ["Kept"]
    assert (traces(a), traces(b), remote_holds(world)) == ([], [], False)


def test_an_old_remote_is_named_and_a_stale_teammate_brings_nothing_along(a, b, world, doomed):
    private = world.bare("acme/private.git")
    a.share(private)
    assert f"{world.remote} still has" in a.run("purge", doomed.id, "--yes").stderr
    assert f"{world.remote} still has" in b.run("share", private, "--yes").stderr
    assert (b.texts(), traces(b)) == (["Kept"], []) and "zanzibar" not in published(private)


def test_a_tombstone_that_someone_deletes_is_put_back(a, b, world, doomed):
    a.memories.purge(doomed.id), b.memories.sync()
    git(b.store, "rm", "-r", "--quiet", "purged")
    git(b.store, "-c", "user.name=b", "-c", "user.email=b@x", "commit", "-m", "Tidy")
    git(b.store, "push", "--quiet")
    a.memories.sync()
    assert "purged" in git(world.remote, "ls-tree", "gitmemo")


def test_it_reaches_a_teammates_notes_and_proposals(a, b, doomed):
    quotes = ["Last answer: she lives at 12 Zanzibar Street.", f"Asked about {doomed.citation}"]
    for text in (*quotes, "Asked: what is in the old log"):
        b.memories.remember(text, type="session_state")
    b.open(source="mcp").edit(doomed.id, tags=["people"])
    b.memories.remember("Oops")
    a.memories.purge(doomed.id)
    assert "notes that quoted it" in b.run("sync").stderr
    assert b.memories.undo() == ["remember: Oops"]
    assert (b.texts(), traces(b)) == (["Asked: what is in the old log", "Kept"], [])


@pytest.mark.parametrize("was_pushed", [True, False])
def test_the_value_that_it_had_replaced_comes_back(a, b, shared, was_pushed):
    good = a.memories.remember("The host is db1", key="db")
    if was_pushed:
        a.memories.sync()
    bad = a.memories.remember(TEXT, key="db")
    a.memories.sync(), b.memories.sync()
    assert a.json("purge", bad.id, "--yes")["restores"] == [good.id]
    a.memories.sync(), b.memories.sync()
    assert (a.texts(), b.texts()) == ([good.text], [good.text] if was_pushed else [])
    assert a.memories.inbox.count() == (0 if was_pushed else 1)


def test_a_later_value_stays_the_only_one(a):
    first, middle, last = (a.memories.remember(text, key="db") for text in ("One", TEXT, "Three"))
    assert a.memories.purge(middle.id).restores == []
    assert a.texts() == ["Three"] and a.memories.get(first.id).superseded_by == last.id


@pytest.mark.parametrize(
    "step",
    ["sync.purge._purge_in", "store.store.Store.reset_branch", "store.store.Store.rebuild_catalog"],
)
def test_any_command_finishes_a_purge_that_was_killed(a, monkeypatch, step):
    memory = a.memories.remember(TEXT)
    a.memories.remember(f"Asked: {TEXT}", type="session_state")

    def die(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(f"gitmemo.{step}", die)
        a.memories.purge(memory.id)
    assert a.run("list").stdout == "" and traces(a) == []


class History:
    """Three people work and purge, while their remote is deleted, rolled back and left."""

    MOVES = (
        *("remember", "remember", "take_back", "purge", "purge", "sync", "sync", "sync"),
        *("delete_branch", "mirror_back", "stop", "move"),
    )

    def __init__(self, world, chance):
        self.world, self.chance = world, chance
        self.clones = [world.clone(name) for name in "abc"]
        self.remote = world.remote
        self.words = {}  # Each memory's id maps to a word that only it has.
        self.purged, self.taken_back = set(), set()
        for number, clone in enumerate(self.clones):
            self.remember(clone, f"start{number}")
        for clone in self.clones * 2:
            self.sync(clone)

    def remember(self, clone, step):
        word = f"word{step}x"
        self.words[clone.memories.remember(f"About {word}").id] = word

    def take_back(self, clone, step):
        clone.memories.forget(clone.memories.remember(f"About back{step}x"))
        self.taken_back.add(f"back{step}x")

    def purge(self, clone, _):
        if memories := sorted(clone.memories.list(), key=lambda memory: memory.text):
            memory = self.chance.choice(memories)
            try:
                clone.memories.purge(memory.id)
                self.purged.add(memory.id)
            except RemoteError:
                pass  # The remote has to be put right first.

    def delete_branch(self, *_):
        git(self.remote, "update-ref", "-d", "refs/heads/gitmemo")

    def mirror_back(self, clone, _):
        refspec = "+refs/gitmemo/synced:refs/heads/gitmemo"
        git(clone.store, "push", "--quiet", str(self.remote), refspec, check=False)

    def stop(self, clone, _):
        if clone.memories.team.remote():
            clone.memories.team.stop_sharing()

    def move(self, clone, step):
        self.remote = self.world.bare(f"acme/place{step}.git")
        self.sync(clone)

    def sync(self, clone, _=None):
        remote = clone.memories.team.remote()
        if remote is None or remote.url != str(self.remote):
            clone.share(self.remote)
        else:
            try:
                clone.memories.sync()
            except GitmemoError as error:
                assert "--restore" in error.hint
                clone.memories.team.sync(recovery="restore")
        sent = published(self.remote)
        assert not [word for word in self.known_purged(clone) if word in sent], "it is pushed again"
        assert not [word for word in self.taken_back if word in sent], "it was taken back"

    def known_purged(self, clone):
        ids = Tombstones.of(clone.memories._workspace.project_store).ids
        return [self.words[memory_id] for memory_id in ids]

    def step(self, number):
        clone = self.chance.choice(self.clones)
        getattr(self, self.chance.choice(self.MOVES))(clone, number)
        texts = " ".join(clone.texts())
        assert not [word for word in self.known_purged(clone) if word in texts], "it is active"

    def finish(self):
        for clone in self.clones * 3:
            self.sync(clone)
        left = sorted(f"About {word}" for id_, word in self.words.items() if id_ not in self.purged)
        for clone in self.clones:
            assert clone.texts() == left
            assert [trace for id_ in self.purged for trace in traces(clone, self.words[id_])] == []


# Seed 46 shares after a purge that was refused, and 49 leaves a remote that has purged text.
@pytest.mark.parametrize("seed", sorted({46, 49, *range(int(os.environ.get("HISTORIES", 2)))}))
def test_purged_text_is_never_active_or_pushed_again(tmp_path, seed):
    history = History(World(tmp_path), random.Random(seed))
    for number in range(20):
        history.step(number)
    history.finish()
