import json

import pytest

from gitmemo.formats.claude_folder import key, locate


def test_keys_are_those_that_claude_code_gave():
    assert key("/a/b_c.d") == "-a-b-c-d"
    assert key("/部署🚀x") == "-----x"
    long = f"/tmp/xlw46cwgua/{'x' * 120}/{'é🚀y' * 20}/{'z' * 40}"
    assert key(long) == f"-tmp-xlw46cwgua-{'x' * 120}-{'---y' * 15}----g8hrfu"


def test_subfolders_and_worktrees_share_the_checkouts_folder(a, tmp_path, scratch_home):
    a.commit({"src/app.py": ""})
    a.git("worktree", "add", "--quiet", "--detach", str(tmp_path / "tree"))
    expected = scratch_home / ".claude/projects" / key(str(a.folder.resolve())) / "memory"
    assert locate(a.folder / "src") == locate(tmp_path / "tree/src") == expected


@pytest.mark.parametrize(
    ("file", "value", "is_used"),
    [
        ("settings.local.json", "~/notes", True),
        ("settings.local.json", "notes", False),
        ("settings.local.json", "~/", False),
        ("settings.json", "~/notes", False),
    ],
)
def test_only_the_user_can_choose_another_folder(a, scratch_home, file, value, is_used):
    default = locate(a.folder)
    a.commit({f".claude/{file}": json.dumps({"autoMemoryDirectory": value})})
    assert locate(a.folder) == (scratch_home / "notes" if is_used else default)
