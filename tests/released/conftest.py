import io
import subprocess
import tarfile
from pathlib import Path

import pytest

RELEASE = "28853df"


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    """The variables under which `python -m gitmemo` is the released version."""
    command = ["git", "-C", Path(__file__).parents[2], "archive", RELEASE]
    archive = subprocess.run(command, capture_output=True)
    if archive.returncode:
        pytest.skip("This copy of the source lacks its history.")
    folder = tmp_path_factory.mktemp("released")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(folder, filter="data")
    return {"PYTHONPATH": str(folder / "src")}
