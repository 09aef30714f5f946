"""Where stores live."""

import os
import re
import sys

from gitmemo.git.checkout import Project

_WINDOWS_DEVICES = {
    "con",
    "prn",
    "aux",
    "nul",
    *(f"{d}{n}" for d in ("com", "lpt") for n in range(10)),
}


def home_folder() -> str:
    # platformdirs gives the same answers, but importing it would add a third to each hook's time.
    if chosen := os.environ.get("GITMEMO_HOME"):
        return os.path.realpath(os.path.expanduser(chosen))
    if sys.platform == "win32":
        data = os.environ.get("LOCALAPPDATA") or "~/AppData/Local"
    elif sys.platform == "darwin":
        data = "~/Library/Application Support"
    else:
        data = os.environ.get("XDG_DATA_HOME") or "~/.local/share"
    return os.path.realpath(os.path.join(os.path.expanduser(data), "gitmemo"))


def make_home(home: str) -> None:
    os.makedirs(home, mode=0o700, exist_ok=True)


def personal_folder(home: str) -> str:
    return os.path.join(home, "personal")


def project_folder(home: str, project: Project) -> str:
    return os.path.join(home, "projects", *map(_portable, project.key.split("/")))


def conversations_folder(home: str, project: Project | None) -> str:
    """What was said in sessions, until it is noted or captured. With no project, all of it."""
    parts = project.key.split("/") if project else ()
    return os.path.join(home, "conversations", *map(_portable, parts))


def project_of_folder(home: str, folder: str) -> Project | None:
    """The project whose store is `folder`, if it is one."""
    projects = os.path.join(home, "projects", "")
    folder = os.path.normpath(folder)
    if not folder.startswith(projects):
        return None
    from urllib.parse import unquote

    return Project.from_key(unquote(folder.removeprefix(projects).replace(os.sep, "/")))


def known_projects(home: str) -> list[Project]:
    projects = []
    for folder, subfolders, _ in os.walk(os.path.join(home, "projects")):
        if ".git" in subfolders:
            projects.append(project_of_folder(home, folder))
            subfolders[:] = [name for name in subfolders if name not in (".git", "memories")]
    return sorted(filter(None, projects))


def _portable(part: str) -> str:
    """Percent-encode what some file system would refuse."""
    if part.replace("-", "").isalnum() and part not in _WINDOWS_DEVICES:
        return part
    refused = r'[<>:"\\|?*%\x00-\x1f]|[. ]$'
    if part == ".git" or part.partition(".")[0] in _WINDOWS_DEVICES:
        refused += "|^."
    return re.sub(refused, lambda match: f"%{ord(match[0]):02x}", part)
