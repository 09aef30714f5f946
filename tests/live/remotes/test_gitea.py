import base64

import pytest
from world import git

pytestmark = [pytest.mark.core, pytest.mark.xdist_group("gitea")]


@pytest.fixture
def ann(gitea, app, clone):
    ann = clone("ann", gitea.url(app, "ann"))
    ann.memories.remember("From ann")
    return ann


@pytest.fixture
def bob(gitea, app, clone):
    return clone("bob", gitea.url(app, "bob"))


def says_everywhere(clone, *phrases):
    for text in (clone.run("status").stdout, clone.memories.context().text):
        assert all(phrase in text for phrase in phrases), text


def test_the_codes_remote_carries_memories_web_edits_and_no_token(gitea, app, ann, bob):
    shown = ann.run("share", "--yes")
    bob.run("init", "--yes", "--no-hooks")
    (memory,) = bob.memories.list()
    file = gitea.api("GET", f"repos/{app}/contents/{memory.file}?ref=gitmemo")
    edited = base64.b64decode(file["content"]).replace(b"From ann", b"From the web")
    change = {"branch": "gitmemo", "sha": file["sha"], "content": base64.b64encode(edited).decode()}
    gitea.api("PUT", f"repos/{app}/contents/{memory.file}", **change)
    ann.memories.sync()
    assert ann.texts() == ["From the web"]
    assert ann.git("for-each-ref", "--format=%(refname)", "refs/heads") == "refs/heads/main"
    token = gitea.tokens["ann"]
    assert token not in shown.stdout + shown.stderr + ann.run("status", "--deep").stdout
    assert not any(token.encode() in p.read_bytes() for p in ann.home.rglob("*") if p.is_file())


def test_a_separate_repository_with_the_checkouts_credential_settings(gitea, ann, bob):
    url = gitea.url(gitea.repository(has_code=False))
    helper = f"!echo username=ann; echo password={gitea.tokens['ann']}; :"
    ann.git("config", "credential.helper", helper)
    bob.git("config", "http.extraHeader", f"Authorization: token {gitea.tokens['bob']}")
    invitation = ann.run("share", url, "--yes").stderr.rpartition("gitmemo share")[2]
    bob.run("share", invitation.strip(), "--yes")
    assert bob.texts() == ["From ann"]
    assert "gitmemo" not in ann.git("ls-remote", "origin")


@pytest.mark.parametrize("option", ["--depth=1", "--single-branch"])
def test_a_partial_clone_joins_and_no_code_is_downloaded(gitea, app, ann, clone, option):
    ann.share()
    bob = clone("bob", gitea.url(app, "bob"), option)
    bob.memories.remember("From bob")
    bob.share()
    ann.memories.sync()
    assert ann.texts() == ["From ann", "From bob"]
    objects = git(bob.store, "cat-file", "--batch-all-objects", "--batch-check")
    assert bob.git("rev-parse", "HEAD") not in objects


def test_a_read_only_user_pulls_and_is_told_why_nothing_is_pushed(gitea, app, ann, bob):
    gitea.api("PUT", f"repos/{app}/collaborators/bob", permission="read")
    ann.share()
    bob.memories.remember("From bob")
    assert "--pull-only" in bob.run("share", "--yes", status=1).stderr
    assert bob.texts() == ["From ann", "From bob"]
    says_everywhere(bob, "unsynced", "write access")
    bob.run("status", "--deep", status=1)
    bob.run("share", "--pull-only")
    bob.run("sync")
    assert bob.memories.team.warnings() == []


def test_a_protected_branch_refuses_a_purge_until_it_is_lifted(gitea, app, ann, bob):
    ann.share(), bob.share()
    gitea.api("POST", f"repos/{app}/branch_protections", rule_name="gitmemo")
    (doomed,) = ann.memories.list()
    ann.memories.remember("Waiting")
    assert "Waiting for review" in ann.run("sync").stdout
    assert "Nothing was purged" in ann.run("purge", doomed.id, "--yes", status=1).stderr
    gitea.api("DELETE", f"repos/{app}/branch_protections/gitmemo")
    ann.run("purge", doomed.id, "--yes")
    ann.memories.sync(), bob.memories.sync()
    assert bob.texts() == ["Waiting"]
    assert "From ann" not in git(bob.store, "log", "--all", "-p")


def test_a_rule_that_demands_signatures_is_met_for_earlier_commits_too(gitea, app, ann, bob, key):
    ann.share(), bob.share()
    rule = {"enable_push": True, "enable_force_push": True, "require_signed_commits": True}
    bob.memories.remember("From bob"), bob.memories.sync()
    gitea.api("POST", f"repos/{app}/branch_protections", rule_name="gitmemo", **rule)
    early = ann.memories.remember("Written unsigned")
    assert "commit.sign true" in ann.run("sync", status=1).stderr

    gitea.trust("ann", key)
    ann.git("config", "gpg.format", "ssh")
    ann.git("config", "user.signingKey", str(key))
    ann.run("config", "commit.sign", "true")
    ann.memories.remember("Written signed")
    ann.run("sync")
    bob.memories.sync()
    assert bob.texts() == ["From ann", "From bob", "Written signed", "Written unsigned"]

    ann.run("purge", early.id, "--yes")
    bob.memories.sync()
    assert bob.texts() == ["From ann", "From bob", "Written signed"]


def test_a_fork_is_offered_the_upstreams_memories(gitea, app, ann, clone):
    ann.share()
    fork = gitea.api("POST", f"repos/{app}/forks", "bob")["full_name"]
    bob = clone("bob", gitea.url(fork, "bob"))
    bob.git("remote", "add", "upstream", gitea.url(app, "bob"))
    assert bob.json("init", "--yes", "--no-hooks")["project"] == app
    bob.memories.remember("From the fork")
    bob.share()
    ann.memories.sync()
    assert ann.texts() == ["From ann", "From the fork"]


def test_a_renamed_repository_keeps_its_memories(gitea, app, ann, bob):
    ann.share(), bob.share()
    (ann.folder / ".gitmemo/config.yaml").unlink()
    gitea.api("PATCH", f"repos/{app}", name=app.split("/")[1] + "-new")
    ann.git("remote", "set-url", "origin", gitea.url(f"{app}-new", "ann"))
    says_everywhere(ann, "projects move")
    ann.run("projects", "move")
    ann.memories.remember("After the rename")
    ann.share()
    bob.memories.sync()  # Through the old name, which the server redirects.
    assert bob.texts() == ["After the rename", "From ann"]


def test_a_remote_that_wants_a_password_never_prompts(gitea, app, ann, tmp_path):
    ann.share()
    ann.git("remote", "set-url", "origin", gitea.url(app))
    window = tmp_path / "window"
    window.write_text(f"#!/bin/sh\ntouch {tmp_path}/asked\n")
    window.chmod(0o755)
    ann.git("config", "--global", "core.askPass", str(window))
    ann.memories.remember("Waiting")
    ann.run("sync", status=1, env={"SSH_ASKPASS": str(window)})
    says_everywhere(ann, "unsynced", "credential helper")
    assert not (tmp_path / "asked").exists()
