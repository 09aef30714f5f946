"""Where an install goes, and how a host starts gitmemo from there."""

import os
import re
import shlex
import shutil
import sys
import sysconfig
from dataclasses import dataclass
from pathlib import Path

NAME = "gitmemo"
_PROGRAM = rf"""(?:'[^']*{NAME}(?:\.exe)?'|\S*{NAME}(?:\.exe)?)"""


@dataclass(frozen=True)
class Place:
    project: Path | None = None  # None for the user's own settings

    @property
    def level(self) -> str:
        return "project" if self.project else "user"

    def folder(self, name: str, variable: str = "") -> Path:
        """A host's folder of settings. The user may have moved theirs with `variable`."""
        if self.project:
            return self.project / name
        return Path(os.environ.get(variable) or Path.home() / name).expanduser()

    @property
    def program(self) -> str:
        """Committed settings name no path. The user's do, for a virtual environment."""
        scripts = sysconfig.get_path("scripts")
        own, on_path = shutil.which(NAME, path=scripts), shutil.which(NAME)
        always_on_path = on_path and (on_path != own or sys.prefix == sys.base_prefix)
        return NAME if self.project or always_on_path or not own else Path(own).as_posix()

    @property
    def server(self) -> dict[str, object]:
        return {"command": self.program, "args": ["mcp"]}

    def hook_command(self, host: str) -> str:
        """Does nothing where gitmemo is missing. Codex ties its approval to this exact text."""
        program = shlex.quote(self.program)
        call = f"{program} hook {host}"
        if sys.platform == "win32":
            return call
        return f"if command -v {program} >/dev/null; then {call}; fi"


def hook_command_pattern(host: str) -> re.Pattern[str]:
    """Matches `hook_command`, wherever gitmemo was installed at the time."""
    call = f"{_PROGRAM} hook {host}"
    return re.compile(f"{call}|if command -v {_PROGRAM} >/dev/null; then {call}; fi")
