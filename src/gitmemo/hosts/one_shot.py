"""An agent's own CLI can be run once, as a language model with no tools."""

import subprocess
import time
from dataclasses import dataclass, field
from pathlib import Path

from gitmemo.environment import NESTED, environ
from gitmemo.errors import ModelError
from gitmemo.process import communicate_within


@dataclass
class OneShot:
    program: str
    folder: Path
    deadline: float
    variables: dict[str, str] = field(default_factory=dict)

    def run(self, arguments: list[str], prompt: str = "") -> str:
        agent = subprocess.Popen(
            [self.program, *arguments],
            cwd=self.folder,
            env={**environ(), **self.variables, "PWD": str(self.folder), NESTED: "1"},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
            start_new_session=True,
        )
        answer, errors = communicate_within(agent, self.deadline - time.monotonic(), prompt)
        if agent.returncode:
            cause = (errors.strip() or answer.strip()).rpartition("\n")[2][:200]
            raise ModelError(f"{Path(self.program).stem} exited with {agent.returncode}: {cause}")
        return answer.strip()
