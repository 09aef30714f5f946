import os
import shutil

import pytest
import yaml
from world import FAKE_TOKEN, Clone, git

FAULTS = {
    "memories/broken.md": ("---\ntype: [\n---\nText\n", "format", 3),
    "memories/cites.md": ("First line\nSee [memo:aaaaaaaaaa].\n", "link", 2),
    "memories/leak.md": (f"The token is\n{FAKE_TOKEN}\n", "secret", 2),
    "memories/loop.md": ("---\nid: l\nstatus: superseded\nsuperseded_by: l\n---\nL\n", "link", 4),
    "memories/marked.md": ("<<<<<<< HEAD\na\n=======\nb\n>>>>>>> theirs\n", "format", 1),
    "memories/orphan.md": ("---\nstatus: superseded\nsuperseded_by: gone\n---\nO\n", "link", 3),
}


@pytest.fixture
def ci(web, tmp_path):
    """A checkout of the memory branch on a machine with no store."""
    return Clone(web.folder, tmp_path / "ci-home")


def places(report):
    return [(found["kind"], found["message"].split(": ")[0]) for found in report["findings"]]


def test_each_fault_is_named_with_its_line_in_ci_and_in_a_store(a, web, ci):
    web.push({path: content for path, (content, _, _) in FAULTS.items()})
    expected = [(kind, f"{path}:{line}") for path, (_, kind, line) in FAULTS.items()]
    report = ci.json("verify", status=1)
    assert places(report) == expected and FAKE_TOKEN not in str(report)
    assert not ci.home.exists()
    a.memories.team.sync(push=False)
    assert {kind for kind, _ in places(a.json("verify", status=1))} == {"format", "link", "secret"}


def test_a_sound_folder_passes_without_git(note, web, ci):
    example = "```\n<<<<<<< HEAD\n=======\n>>>>>>> b\n```\n"
    web.push({"memories/about.md": f"As [memo:{note.id}] and [memo:ID] say:\n{example}"})
    shutil.rmtree(web.folder / ".git")
    assert ci.run("verify", ".").stdout == "Checked 2 memories: 0 problems.\n"


def test_links_attributes_and_missing_settings_fail(web, ci):
    os.symlink("..", web.folder / "memories/link")
    web.push({"gitmemo.yaml": None, ".gitattributes": "* merge=union\n"})
    files = [finding["file"] for finding in ci.json("verify", ".", status=1)["findings"]]
    assert files == [".gitattributes", "gitmemo.yaml", "memories/link"]


def test_a_purge_leaves_a_sound_branch_until_its_memory_comes_back(a, note, web, ci):
    content = web.read(note.file)
    a.memories.remember(f"It replaces [memo:{note.id}]")
    a.run("purge", note.id, "--yes")
    git(web.folder, "fetch"), git(web.folder, "reset", "--hard", "origin/gitmemo")
    ci.run("verify")
    web.push({note.file: content})
    assert "was purged" in ci.run("verify", status=1).stdout


def test_a_format_error_does_not_quote_a_secret(web, ci):
    web.push({"memories/x.md": f"---\nstatus: {FAKE_TOKEN}\n---\nText\n"})
    assert FAKE_TOKEN.lower() not in ci.run("verify", status=1).stdout.lower()


def test_a_folder_of_code_is_refused(a):
    assert "holds no memories" in a.run("verify", ".", status=1).stderr


def test_a_stale_memory_is_listed_until_it_is_confirmed(a):
    a.commit({"old.py": "print('a')\n"})
    memory = a.memories.remember("The entry point prints", paths=["old.py"])
    a.git("rm", "old.py"), a.commit({})
    assert f"stale   {memory.id}" in a.run("verify").stdout
    a.run("verify", "--strict", status=1)
    a.run("verify", "--confirm", memory.id[:6])
    assert a.json("verify") == {"ok": True, "memories": 1, "findings": [], "unchecked": 1}


@pytest.mark.parametrize("host", ["github", "gitlab"])
def test_the_ci_template_runs_verify(a, host):
    assert "gitmemo verify ." in str(yaml.safe_load(a.run("verify", "--ci", host).stdout))
