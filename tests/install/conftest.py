import os
import shutil

import pytest


@pytest.fixture(autouse=True)
def programs(scratch_home, tmp_path, monkeypatch):
    """The only folder on PATH, so that no test finds the developer's agents."""
    folder = tmp_path / "bin"
    folder.mkdir()
    for name in ("git", "gitmemo"):
        (folder / name).symlink_to(shutil.which(name))
    for name in ("DSH_HOME", "OPENCODE_CONFIG_DIR"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("PATH", os.fspath(folder))
    return folder
