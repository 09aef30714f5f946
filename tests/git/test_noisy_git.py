"""What git prints beside its answer changes nothing."""

import re

import pytest
from world import Clone, World, git

NOISES = {
    "trace": ({"GIT_TRACE": "1"}, ""),
    "warning": ({}, "[core]\nfsyncObjectFiles = true\n"),
}


def outside_a_repository(world):
    (world.folder / "plain").mkdir()
    return Clone(world.folder / "plain", world.folder / "plain-home")


def before_the_first_commit(world):
    git(world.folder, "clone", "--quiet", str(world.remote), "new")
    return Clone(world.folder / "new", world.folder / "new-home")


def in_a_checkout(world):
    clone = world.clone("a")
    clone.commit({"util.py": "1\n"})
    return clone


def tour(folder, place, variables, config):
    """Return what each command printed, without the ids and folders that differ between runs."""
    world = World(folder)
    clone = place(world)
    (folder / ".gitconfig").write_text(f"[user]\nname = a\nemail = a@example.com\n{config}")
    answers = []

    def run(*arguments):
        done = clone.run(*arguments, env={"HOME": str(folder), **variables}, status=None)
        said = (done.stdout + done.stderr).replace(str(folder), "")
        answers.append((arguments, done.returncode, re.sub(r"\b[a-z0-9]{7,12}\b", "-", said)))
        return done

    run("list")
    run("remember", "About util.py")
    run("remember", "Be brief.", "--scope", "global")
    run("share", "--yes")
    run("sync")
    if place is in_a_checkout:
        clone.git("rm", "--quiet", "util.py"), clone.commit({})
        assert "stale" in run("search", "util").stdout
    assert "Be brief." in run("list", "--scope", "global").stdout
    return answers


@pytest.mark.parametrize("place", [outside_a_repository, before_the_first_commit, in_a_checkout])
def test_commands_answer_as_they_do_with_a_quiet_git(tmp_path, place):
    expected = tour(tmp_path / "quiet", place, {}, "")
    for name, noise in NOISES.items():
        assert tour(tmp_path / name, place, *noise) == expected, name


@pytest.mark.parametrize("noise", NOISES)
def test_a_failed_sync_gives_the_same_reason(world, a, scratch_home, noise):
    a.share()
    world.remote.rename(world.folder / "moved.git")
    expected = a.run("sync", status=1).stderr
    variables, config = NOISES[noise]
    (scratch_home / ".gitconfig").write_text(config)
    assert a.run("sync", env=variables, status=1).stderr == expected
