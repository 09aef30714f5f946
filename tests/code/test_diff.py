"""`verify --diff` lists the memories that a change touches."""

import json

import pytest
from world import Clone, git

from gitmemo import shipped_text

CODE = "def send():\n    return 1\n\n\ndef close():\n    return 2\n"


@pytest.fixture
def sent(a):
    a.commit({"net.py": CODE, "old.py": "x = 1\n", "deploy.sh": "up\n"})
    a.git("push", "--quiet")
    a.memories.remember("close() is final, and is in net.py")
    memory = a.memories.remember("send() gives 100%,\n::error::always")
    a.share()
    a.git("switch", "--quiet", "--create", "feature")
    a.commit({"net.py": "import os\n" + CODE.replace("1", "5")})
    a.git("push", "--quiet", "origin", "feature")
    return memory


@pytest.fixture
def runner(world, sent):
    git(world.folder, "clone", "-q", "--depth=1", "-b", "feature", world.remote.as_uri(), "ci")
    return Clone(world.folder / "ci", world.folder / "ci-home")


def touched(clone, *arguments):
    return {each["text"]: each["stale"] for each in clone.json("verify", *arguments)["touched"]}


def test_it_works_in_a_shallow_clone_with_an_empty_home(runner, sent, a):
    for base in (a.git("rev-parse", "main"), "origin/main"):
        assert touched(runner, "--diff", base) == {sent.text: "`send` changed by this change"}
    lines = runner.run("verify", "--diff", "main", "--format", "github").stdout.splitlines()
    assert len(lines) == 2 and lines[1].startswith("This change touches 1 memory")
    assert lines[0].startswith(f"::warning file=net.py,line=2,title=Is memory {sent.id} still")
    assert "100%25" in lines[0]
    done = runner.run("verify", "--diff", "main", "--format", "json", "--strict", status=1)
    assert json.loads(done.stdout)["touched"][0]["places"][0]["line"] == 2
    assert not list(runner.home.glob("projects/*"))


def test_what_changed_on_the_base_meanwhile_is_not_this_change(runner, sent, a):
    a.git("switch", "--quiet", "main")
    a.commit({"net.py": CODE.replace("2", "3")})
    a.git("push", "--quiet")
    a.memories.remember("close() gives three")
    a.memories.sync()
    assert list(touched(runner, "--diff", "main")) == [sent.text]


def test_the_memories_may_be_in_a_folder(runner, sent, a):
    assert list(touched(runner, a.store, "--diff", "main")) == [sent.text]


def test_what_was_confirmed_or_was_stale_before_is_not_listed(a, sent):
    assert sent.id in a.run("verify", "--diff", "main").stdout
    assert touched(a, "--diff", "HEAD") == {}
    a.run("verify", "--confirm", sent.id)
    assert touched(a, "--diff", "main") == {}


def test_deleted_and_edited_files_and_memories_without_anchors_are_listed(a, sent):
    a.memories.remember("Keep it small", paths=["old.py"])
    a.memories.remember("It must be safe to rerun", paths=["deploy.sh"])
    (a.store / "memories/by-hand.md").write_text("`close` gives two")
    (a.folder / "old.py").unlink()
    a.commit({"deploy.sh": "down\n", "net.py": CODE.replace("1", "5").replace("2", "3")})
    assert touched(a, "--diff", "HEAD~1") == {
        "Keep it small": "old.py was deleted by this change",
        "It must be safe to rerun": "deploy.sh was edited by this change",
        "`close` gives two": "`close` changed by this change",
        "close() is final, and is in net.py": "`close` changed by this change",
    }


def test_annotations_leave_out_personal_memories(a, sent):
    a.memories.remember("I dislike send()", scope="personal", commit=a.git("rev-parse", "main"))
    assert "dislike" in a.run("verify", "--diff", "main").stdout
    assert "dislike" not in a.run("verify", "--diff", "main", "--format", "github").stdout


def test_what_is_missing_is_named(runner, world):
    for base in ("nowhere", "--upload-pack=x", ""):
        assert "There is no commit" in runner.run("verify", f"--diff={base}", status=1).stderr
    git(world.remote, "branch", "-D", "gitmemo")
    assert "no branch gitmemo" in runner.run("verify", "--diff", "main", status=1).stderr


def test_the_shipped_workflow_runs_it(a):
    job = a.run("verify", "--ci", "pull-request").stdout
    assert job == shipped_text("templates/ci/pull-request.yml") and "verify --diff" in job


def test_a_name_in_front_of_an_arrow_is_a_name(a):
    a.commit({"net.py": "active_conn = 1\n"})
    a.run("init", "--no-share")
    (a.store / "memories").mkdir(exist_ok=True)
    (a.store / "memories/by-hand.md").write_text("Never close `active_conn->fd` twice")
    a.commit({"net.py": "active_conn = 2\n"})
    assert list(touched(a, "--diff", "HEAD~1")) == ["Never close `active_conn->fd` twice"]
