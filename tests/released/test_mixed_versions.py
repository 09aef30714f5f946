"""A team upgrades one person at a time, so version 0.1.0 must go on syncing with this one."""

import json

import pytest
from world import git


@pytest.mark.parametrize("is_separate", [False, True])
def test_an_old_clone_syncs_with_the_project_and_upgrades(a, b, world, released, is_separate):
    def old(*arguments):
        return json.loads(b.run(*arguments, "--json", env=released).stdout)

    b.run("withdraw", env=released, status=2)  # It is the old version indeed.
    url = world.bare("acme/memories.git") if is_separate else world.remote
    a.share(url), a.share(world.bare("acme/org.git"), org=True)
    a.memories.remember("For all", scope="org")
    new = a.memories.remember("From the new", commands=["git push*"])
    a.push_code({".gitmemo/proposed/x.md": "From the cloud\n"})
    a.memories.sync()

    b.git("pull", "--quiet")
    old("remember", "From the old"), old("share", url, "--yes")
    old("edit", new.id, "--tag", "old"), old("sync")
    texts = ["From the cloud", "From the new", "From the old"]
    assert sorted(memory["text"] for memory in old("list")) == texts and old("verify")["ok"]
    assert "Took in" not in a.run("sync").stderr
    assert a.texts() == ["For all", *texts]
    assert a.memories.get(new.id)[10:13] == (("old",), (), ("git push*",))

    old("remember", "Not yet sent")
    b.run("sync"), a.run("sync")
    assert a.texts() == b.texts() == ["For all", *texts, "Not yet sent"]
    old("sync")  # A server of the old version may still be running.


def test_a_branch_of_the_old_version_gets_vercels_file_and_keeps_it(a, b, world, released):
    def old(*arguments):
        return b.run(*arguments, env=released)

    old("remember", "From the old"), old("share", "--yes")
    a.share()
    assert "vercel.json" not in git(world.remote, "ls-tree", "gitmemo")
    old("remember", "Meanwhile")
    a.memories.remember("From the new"), a.memories.sync()
    assert old("sync").stderr == ""
    old("verify"), b.run("verify")
    assert "vercel.json" in git(world.remote, "ls-tree", "gitmemo")
    assert b.texts() == ["From the new", "From the old", "Meanwhile"]
