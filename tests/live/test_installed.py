"""The main job, from a copy that was installed outside the checkout."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
# Read before the scratch HOME takes over: pip needs its settings and its cache.
REAL_ENVIRONMENT = dict(os.environ)


@pytest.mark.parametrize("source", ["wheel", pytest.param("git", marks=pytest.mark.core)])
def test_the_demo_runs_on_an_installed_copy(tmp_path, source):
    def run(*command):
        done = subprocess.run(command, cwd=tmp_path, env=REAL_ENVIRONMENT, capture_output=True)
        assert done.returncode == 0, (done.stdout + done.stderr).decode()
        return done.stdout.decode()

    uv = (sys.executable, "-m", "uv", "--quiet", "--system-certs")
    package = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        run(*uv, "build", "--out-dir", "dist", ROOT)
        (package,) = tmp_path.glob("dist/*.whl")
    run(*uv, "venv", "--python", sys.executable, "venv")
    run(*uv, "pip", "install", "--python", "venv", package)
    output = run(sys.executable, ROOT / "docs/demo.py", "--programs", "venv/bin")
    assert "Every claim above was checked" in output
