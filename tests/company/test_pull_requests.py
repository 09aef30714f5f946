"""A bare repository plays the host here. tests/live/remotes has the same on Gitea."""

import pytest
from traces import holds, published
from world import branches, git, refuse_pushes

from gitmemo.git.hosting import pull_request_link

STYLES = ["merge", "squash", "rebase"]


class Host:
    def __init__(self, world):
        self.remote = world.remote
        self.rule = refuse_pushes(world.remote, "refs/heads/gitmemo", "protected branch")
        self.desk = world.clone("reviewer")

    def check_out(self, author):
        self.desk.git("fetch", "--quiet", "--prune")
        self.desk.git("checkout", "--quiet", "-B", "request", f"origin/{request(author).branch}")

    def merge(self, author, style, deletes=False):
        desk = self.desk
        self.check_out(author)
        if style == "rebase":
            desk.git("rebase", "--quiet", "--force-rebase", "origin/gitmemo")
        desk.git("checkout", "--quiet", "-B", "gitmemo", "origin/gitmemo")
        option = {"merge": "--no-ff", "squash": "--squash", "rebase": "--ff-only"}[style]
        desk.git("merge", "--quiet", option, "request")
        if style == "squash":
            desk.commit({}, "Memories (#1)")
        git(self.remote, "fetch", "--quiet", str(desk.folder), "gitmemo:gitmemo")
        if deletes:
            self.delete(author)

    def amend(self, author, old, new):
        self.check_out(author)
        for path in self.desk.folder.glob("memories/*/*.md"):
            path.write_text(path.read_text().replace(old, new))
        self.push_to(author)

    def push_to(self, author):
        self.desk.commit({}, "Apply suggestions")
        self.desk.git("push", "--quiet", "origin", f"request:{request(author).branch}")

    def delete(self, author):
        git(self.remote, "branch", "-D", request(author).branch)


def request(clone):
    return clone.memories.team.states()[0].pull_request


@pytest.fixture
def port(a, b, shared):
    memory = a.memories.remember("The port is 1", created="2026-01-01")
    a.memories.sync(), b.memories.sync()
    return memory


@pytest.fixture
def host(world, port):
    return Host(world)


def settle(*clones):
    for clone in clones * 2:
        clone.memories.sync()


def is_settled(world, *clones):
    states = [clone.memories.team.states()[0] for clone in clones]
    is_quiet = not any(s.error or (s.pull_request and s.pull_request.description) for s in states)
    return is_quiet and branches(world.remote) == ["gitmemo", "main"]


@pytest.mark.parametrize("style", STYLES)
def test_changes_serve_their_author_and_reach_others_once_merged(a, b, host, world, port, style):
    a.memories.remember("From a"), a.memories.edit(port.id, text="The port is 2")
    b.memories.remember("From b")
    assert "gitmemo-review/a-" in a.run("sync").stdout
    settle(a, b)
    assert (a.texts(), b.texts()) == (["From a", "The port is 2"], ["From b", "The port is 1"])
    assert "Waiting for review: 2 changes" in a.run("status").stdout
    host.merge(a, style), host.merge(b, style, deletes=True)
    settle(a, b)
    assert a.texts() == b.texts() == ["From a", "From b", "The port is 2"]
    assert is_settled(world, a, b) and a.memories.team.states()[0].ahead == 0
    assert b.memories.get(port.id).writer == "a@example.com"
    assert a.memories.undo() == ["edit: The port is 2"]


@pytest.mark.parametrize("style", STYLES)
def test_an_edit_made_before_the_merge_was_seen_is_no_dispute(a, b, host, world, port, style):
    new = a.memories.remember("Draft")
    a.memories.edit(port.id, text="The port is 2")
    a.memories.sync()
    host.merge(a, style, deletes=True)
    a.memories.edit(port.id, text="The port is 3"), a.memories.edit(new.id, text="Final")
    a.memories.sync()
    host.merge(a, style)
    settle(a, b)
    assert b.texts() == ["Final", "The port is 3"] and b.memories.team.conflicts() == []
    assert is_settled(world, a, b)


@pytest.mark.parametrize("style", STYLES)
def test_a_teammates_later_edit_wins_over_a_merged_one(a, b, host, world, port, style):
    a.memories.edit(port.id, text="The port is 2"), a.memories.sync()
    host.merge(a, style)
    b.memories.sync(), b.memories.edit(port.id, text="The port is 3"), b.memories.sync()
    host.merge(b, style)
    settle(a, b)
    assert a.texts() == ["The port is 3"] and not a.memories.team.conflicts()
    assert is_settled(world, a, b)


def test_an_unrelated_merge_leaves_a_request_and_its_approval_alone(a, b, host, world):
    a.memories.remember("From a"), b.memories.remember("From b")
    settle(a, b)
    before = git(world.remote, "rev-parse", request(b).branch)
    host.merge(a, "squash")
    settle(b)
    assert git(world.remote, "rev-parse", request(b).branch) == before and "From a" in b.texts()


@pytest.mark.parametrize("style", STYLES)
def test_the_next_sync_repairs_a_request_that_conflicts(a, b, host, world, port, style):
    a.memories.edit(port.id, add_tags=["net"]), b.memories.edit(port.id, add_tags=["ops"])
    settle(a, b)
    host.merge(a, style)
    b.memories.sync()
    host.merge(b, style)
    settle(a, b)
    assert set(a.memories.get(port.id).tags) == {"net", "ops"} and is_settled(world, a, b)


@pytest.mark.parametrize("style", STYLES)
def test_a_reviewers_edit_is_kept_and_counts_once_merged(a, b, host, world, port, style):
    a.memories.remember("Deploys are on Friday"), a.memories.edit(port.id, text="The port is 22")
    a.memories.sync()
    host.amend(a, "Friday", "Monday"), host.amend(a, "is 22", "is 443")
    a.memories.remember("Later"), a.memories.sync()
    assert "Deploys are on Friday" in a.texts()
    host.merge(a, style, deletes=True)
    settle(a, b)
    assert a.texts() == b.texts() == ["Deploys are on Monday", "Later", "The port is 443"]
    assert not a.memories.team.conflicts() and is_settled(world, a, b)


def test_a_reviewers_edit_that_is_never_seen_on_the_branch_is_no_dispute(a, b, host, world, port):
    a.memories.edit(port.id, text="The port is 22"), a.memories.sync()
    host.amend(a, "is 22", "is 443")
    host.merge(a, "squash", deletes=True)
    settle(a, b)
    assert a.texts() == ["The port is 443"] and not a.memories.team.conflicts()
    assert is_settled(world, a, b)


def test_a_reviewers_edit_survives_a_later_change_to_that_memory(a, b, host):
    memory = a.memories.remember("Deploys are on Friday")
    a.memories.sync()
    host.amend(a, "Friday", "Monday")
    a.memories.edit(memory.id, add_tags=["ops"]), a.memories.sync()
    host.merge(a, "squash")
    settle(a, b)
    merged = b.memories.get(memory.id)
    assert (merged.text, merged.tags) == ("Deploys are on Monday", ("ops",))
    assert a.memories.get(memory.id).text == merged.text


def test_an_edit_whose_push_failed_is_not_lost_to_a_reviewers(a, host, world):
    memory = a.memories.remember("Deploys are on Friday")
    a.memories.sync()
    a.memories.edit(memory.id, text="Deploys are on Friday, before noon")
    refuse_pushes(world.remote, "*", "protected branch")
    a.run("sync", status=1)
    refuse_pushes(world.remote, "refs/heads/gitmemo", "protected branch")
    host.amend(a, "Friday", "Monday")
    host.merge(a, "squash")
    a.memories.sync()
    (dispute,) = a.memories.team.conflicts()
    assert any("before noon" in version.text for version in dispute.versions)


@pytest.mark.parametrize("deletes", [False, True])
def test_what_a_reviewer_drops_is_not_asked_for_again(a, host, world, deletes):
    dropped = a.memories.remember("Zanzibar")
    a.memories.remember("Kept"), a.memories.sync()
    host.check_out(a)
    host.desk.git("rm", "--quiet", dropped.file)
    host.push_to(a)
    host.merge(a, "squash", deletes)
    a.memories.remember("Later")
    assert "Not merged: 1 change" in a.run("sync").stdout
    assert "zanzibar" not in published(world.remote, request(a).branch)
    a.run("withdraw", "--yes")
    assert a.texts() == ["Kept", "Later", "The port is 1"] and request(a).changes == 1


def test_a_background_dream_sends_both_sides_of_a_merge(a, b, host, world, port):
    host.rule.rename(off := host.rule.with_name("off"))
    b.memories.remember("the port is **1**", tags=["net"], created="2026-06-01")
    settle(a, b)
    off.rename(host.rule)
    dreams = b.open(source="hook").dreams
    dreams.apply_unasked(dreams.plan())
    settle(b)
    assert request(b).changes == 2


def test_a_comment_that_is_typed_into_a_file_is_sent(a, host, world, port):
    path = a.store / port.file
    path.write_text(path.read_text().replace("type:", "# Ask the platform team.\ntype:"))
    a.memories.sync()
    assert "platform team" in published(world.remote, request(a).branch)


def test_a_purge_of_what_was_merged_unseen_changes_nothing_if_it_is_refused(a, host):
    doomed = a.memories.remember("Zanzibar")
    a.memories.sync()
    host.merge(a, "squash")
    assert "Nothing was purged" in a.run("purge", doomed.id, "--yes", status=1).stderr
    a.run("sync")


def test_a_purge_names_open_requests_and_their_authors_replace_them(a, b, host, world):
    host.rule.rename(off := host.rule.with_name("off"))
    doomed = a.memories.remember("Zanzibar")
    settle(a, b)
    off.rename(host.rule)
    b.memories.remember("From b"), b.memories.sync()
    host.rule.rename(off)
    assert request(b).branch in a.run("purge", doomed.id, "--yes").stderr
    off.rename(host.rule)
    b.run("pull"), b.run("pull"), b.run("sync")
    git(world.remote, "prune", "--expire=now")
    assert not holds(b.store) and not holds(world.remote)
    assert "from b" in published(world.remote, request(b).branch)


def test_upkeep_that_every_clone_does_opens_no_request(a, b, host, world):
    a.memories.remember("Deploys are on Friday"), a.memories.sync()
    host.amend(a, "Friday", "Monday")
    host.merge(a, "merge")
    settle(a, b)
    assert is_settled(world, a, b)
    b.memories.remember("From b"), b.memories.sync()
    changed = git(world.remote, "diff", "--name-only", f"gitmemo...{request(b).branch}")
    assert len(changed.split()) == request(b).changes == 1


def test_a_request_that_was_turned_down_is_withdrawn(a, host, world, port):
    new = a.memories.remember("Zanzibar", pinned=True)
    a.memories.edit(port.id, text="The port is 2"), a.memories.configure("ci", True)
    assert "gitmemo withdraw" in a.run("sync").stdout
    a.run("withdraw", status=1)
    a.run("withdraw", "--yes")
    assert a.texts() == ["The port is 1"] and not a.memories.settings()["ci"]
    assert is_settled(world, a)
    a.memories.restore(new.id)
    assert "Zanzibar" in a.texts()


def test_one_change_is_withdrawn_with_what_it_replaced(a, host, world, port):
    new = a.memories.remember("The port is 2", supersedes=[port.id])
    a.memories.remember("Kept"), a.memories.sync()
    a.run("withdraw", new.id, "--yes")
    assert a.texts() == ["Kept", "The port is 1"] and request(a).changes == 1
    assert "port is 2" not in published(world.remote, request(a).branch)
    a.memories.undo()
    assert a.texts() == ["Kept", "The port is 2"]


def test_a_deleted_branch_is_not_pushed_again_unasked(a, host, world):
    a.memories.remember("Zanzibar"), a.memories.sync()
    host.delete(a)
    assert "Not merged" in a.run("sync").stdout and "withdraw" in a.run("status").stdout
    assert branches(world.remote) == ["gitmemo", "main"]
    a.memories.remember("Later"), a.memories.sync()
    assert "zanzibar" not in published(world.remote, request(a).branch)
    a.run("sync", "--restore")
    assert "zanzibar" in published(world.remote, request(a).branch)


def test_a_purge_reaches_the_branch_for_review(a, host, world):
    doomed = a.memories.remember("Zanzibar")
    a.memories.remember("Kept"), a.memories.sync()
    assert "pull request" in a.run("purge", doomed.id, "--yes").stderr
    git(world.remote, "prune", "--expire=now")
    assert not holds(world.remote) and not holds(a.store)
    assert "kept" in published(world.remote, request(a).branch)


def test_an_agent_cannot_purge_what_may_have_been_merged_meanwhile(a, host, world):
    doomed = a.memories.remember("Zanzibar")
    a.memories.sync()
    host.merge(a, "merge")
    host.rule.unlink()
    refusal = a.run("purge", doomed.id, "--yes", env={"CLAUDECODE": "1"}, status=1).stderr
    assert "history is rewritten" in refusal and "Only the user" in refusal
    assert holds(world.remote)


def test_lifting_the_protection_sends_what_waits(a, b, host, world):
    a.memories.remember("From a"), a.memories.sync()
    host.rule.unlink()
    settle(a, b)
    assert "From a" in b.texts() and request(a) is None and is_settled(world, a)


def test_a_background_sync_tells_of_the_request(a, host, eventually, unasked):
    a.run("remember", "From a", env=unasked)
    assert "pull request" in "".join(eventually(a.memories.take_news))


def test_another_refusal_opens_no_request(a, port, world):
    refuse_pushes(world.remote, "refs/heads/gitmemo", "GH013: Push cannot contain secrets")
    a.memories.remember("From a")
    a.run("sync", status=1)
    assert branches(world.remote) == ["gitmemo", "main"]


@pytest.mark.parametrize(
    ("url", "said", "ending"),
    [
        ("git@h:a/r", "https://h/a/r/pull/new/x", "https://h/a/r/compare/gitmemo...x?expand=1"),
        ("git@h:a/r", "https://h/a/r/compare/main...x", "https://h/a/r/compare/gitmemo...x"),
        ("git@h:a/r", "https://h/a/r/pulls/new/x", "https://h/a/r/compare/gitmemo...x"),
        ("git@h:a/r", "https://h/a/r/-/merge_requests/new?m=x", "target_branch%5D=gitmemo"),
        ("git@h:a/r", "https://h/a/r/pull-requests/new?source=x&t=1", "source=x&dest=gitmemo"),
        ("git@h:a/r", "https://h/r/pull-requests?create&s=x", "targetBranch=refs/heads/gitmemo"),
        (
            "git@ssh.dev.azure.com:v3/o/p/r",
            "",
            "/o/p/_git/r/pullrequestcreate?sourceRef=x&targetRef=gitmemo",
        ),
        ("https://h/a/r.git", "", "https://h/a/r/compare/gitmemo...x"),
    ],
)
def test_the_link_asks_for_the_memory_branch(url, said, ending):
    assert pull_request_link(url, f"remote:   {said}  \n", "x", "gitmemo").endswith(ending)
