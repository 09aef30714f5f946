import socket

import pytest
from world import git

pytestmark = [pytest.mark.core, pytest.mark.xdist_group("openssh")]


@pytest.fixture
def machine(openssh, world, a, clone):
    """`a` gives the remote its code. The way to the server is set in the checkout alone."""
    options = ("-c", f"core.sshCommand={openssh.command()}")
    return lambda user, name="": clone(user, openssh.url(world.remote), *options, machine=name)


def test_a_team_and_one_persons_two_machines_share_over_ssh(openssh, world, machine):
    private = openssh.url(world.bare("ann/private.git"))
    with openssh.running():
        desk, laptop, bob = machine("ann", "-desk"), machine("ann", "-laptop"), machine("bob")
        desk.memories.remember("For the team")
        desk.memories.remember("Mine here", scope="personal")
        laptop.memories.remember("Mine everywhere", scope="global")
        for clone in (desk, laptop):
            clone.run("share", "--personal", private, "--yes")
            clone.share()
        bob.share()
        assert [result["store"] for result in desk.json("sync")["stores"]] == [
            "project",
            "personal",
        ]
    assert desk.texts() == laptop.texts() == ["For the team", "Mine everywhere", "Mine here"]
    assert bob.texts() == ["For the team"]
    assert "Mine" not in git(world.remote, "log", "--all", "-p")


def test_work_outlasts_a_server_that_is_down_and_then_hangs(openssh, world, machine):
    with openssh.running():
        ann = machine("ann")
        ann.share()
    ann.run("remember", "Written offline", "--pin")
    assert "Connection refused" in ann.run("sync", status=1).stderr
    assert "1 commit of project memories unsynced" in ann.memories.context().text

    with socket.create_server(("127.0.0.1", openssh.port)):  # It connects, and never answers.
        assert "timed out" in ann.run("sync", status=1, env={"GITMEMO_SYNC_TIMEOUT": "1"}).stderr
        assert "Written offline" in ann.run("hook", "pre-session").stdout

    with openssh.running():
        ann.run("sync")
        assert "pass  remote:" in ann.run("status", "--deep", status=None).stdout
    assert "Written offline" in git(world.remote, "log", "gitmemo")
    assert ann.memories.team.warnings() == []


@pytest.mark.parametrize(("wrong", "fix"), [("key", "ssh-agent"), ("known_hosts", "host's key")])
def test_ssh_never_asks_for_a_password_or_about_a_host(openssh, machine, key, tmp_path, wrong, fix):
    window = tmp_path / "window"
    window.write_text(f"#!/bin/sh\ntouch {tmp_path}/asked\n")
    window.chmod(0o755)
    with openssh.running():
        ann = machine("ann")
        ann.share()
        unknown = {"key": key, "known_hosts": tmp_path / "no_hosts"}[wrong]
        ann.git("config", "core.sshCommand", openssh.command(**{wrong: unknown}))
        failure = ann.run("sync", status=1, env={"SSH_ASKPASS": str(window), "DISPLAY": ":0"})
    assert fix in failure.stderr
    assert not (tmp_path / "asked").exists()
