import os
import subprocess
import sys

import pytest
from world import git

pytestmark = pytest.mark.xdist_group("openssh")


def at_once(clones, *arguments):
    processes = [
        subprocess.Popen(
            [sys.executable, "-m", "gitmemo", *arguments],
            cwd=clone.folder,
            env={**os.environ, "GITMEMO_HOME": str(clone.home)},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
        )
        for clone in clones
    ]
    assert [(p.communicate()[1], p.returncode) for p in processes if p.wait()] == []


def test_twenty_clones_that_share_at_once_converge_with_no_retry_by_hand(world):
    clones = [world.clone(f"person{number}") for number in range(20)]
    for number, clone in enumerate(clones):
        clone.memories.remember(f"Note {number}")
    at_once(clones, "share", "--yes")
    at_once(clones, "sync")
    heads = {git(clone.store, "rev-parse", "HEAD") for clone in clones}
    assert heads == {git(world.remote, "rev-parse", "gitmemo")}
    assert len(clones[0].texts()) == 20
