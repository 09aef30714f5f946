"""The first process of a sandbox: serves the model, runs the host, and sees who outlives it.

Reads its job as JSON on stdin and prints the outcome as JSON.
"""

import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path

from model_server import ModelServer

BACKGROUND_WORK_SECONDS = 60


def run_host(job):
    # Files, not pipes: a background job that kept a pipe open would look like a slow host.
    with tempfile.TemporaryFile("w+") as stdout, tempfile.TemporaryFile("w+") as stderr:
        host = subprocess.run(
            job["command"], input=job["stdin"], stdout=stdout, stderr=stderr, text=True, check=False
        )
        stdout.seek(0)
        stderr.seek(0)
        return {"code": host.returncode, "stdout": stdout.read(), "stderr": stderr.read()}


def wait_for_orphans():
    """Orphans become children of process 1. Returns the command lines of those that stay."""
    deadline = time.monotonic() + BACKGROUND_WORK_SECONDS
    with suppress(ChildProcessError):
        while time.monotonic() < deadline:
            if os.waitpid(-1, os.WNOHANG) == (0, 0):
                time.sleep(0.02)
    others = (path for path in Path("/proc").glob("[0-9]*/cmdline") if path.parent.name != "1")
    return [path.read_text().replace("\0", " ") for path in others]


def main():
    assert os.getpid() == 1, "hosts run only inside a namespace of their own"
    job = json.load(sys.stdin)
    subprocess.run([job["ip"], "link", "set", "lo", "up"], check=True)
    model = ModelServer(job["script"], job["aside"])
    threading.Thread(target=model.serve_forever, daemon=True).start()
    outcome = run_host(job)
    survivors = wait_for_orphans()
    json.dump({**outcome, "survivors": survivors, "exchanges": model.requests}, sys.stdout)


if __name__ == "__main__":
    main()
