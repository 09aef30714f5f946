"""Runs a command with nothing but a given environment, loopback and the scripted model."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

TIMEOUT_SECONDS = 300
_INIT = Path(__file__).with_name("namespace_init.py")


@dataclass
class Run:
    code: int
    stdout: str
    stderr: str
    survivors: list
    exchanges: list

    @property
    def requests(self):
        """The text of each request that the script answered."""
        return self._texts(scripted=True)

    @property
    def asides(self):
        """The text of every other request: titles, summaries, capture."""
        return self._texts(scripted=False)

    def _texts(self, scripted):
        bodies = (each["body"] for each in self.exchanges if each["scripted"] == scripted)
        return [json.dumps(body, ensure_ascii=False) for body in bodies]


def run_in_sandbox(command, *, cwd, env, stdin="", script=(), aside="Done."):
    as_root = [] if os.geteuid() == 0 else ["--map-root-user"]
    isolate = ["unshare", *as_root, "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]
    job = {
        "command": [str(part) for part in command],
        "stdin": stdin,
        "script": script,
        "aside": aside,
        "ip": shutil.which("ip", path="/usr/sbin:/usr/bin:/sbin:/bin"),
    }
    init = subprocess.run(
        [*isolate, sys.executable, _INIT],
        input=json.dumps(job),
        cwd=cwd,
        env={**env, "PWD": str(cwd)},
        stdout=subprocess.PIPE,
        text=True,
        timeout=TIMEOUT_SECONDS,
        check=True,
    )
    return Run(**json.loads(init.stdout))
