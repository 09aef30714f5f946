"""Making a new store."""

import os
import shlex
import shutil
import tempfile

from gitmemo.background import OWN_COMMAND
from gitmemo.git.commits import BRANCH, Change
from gitmemo.git.process import Git
from gitmemo.model.yaml_values import to_yaml
from gitmemo.shipped import shipped_text
from gitmemo.store import team_settings

# These override the user's global settings, for plain git in the store as well as for us.
_GIT_CONFIG = {
    "core.hooksPath": ".git/hooks",
    "core.autocrlf": "false",
    "core.symlinks": "false",
    "core.fsmonitor": "false",
    "core.ignoreStat": "false",
    "commit.gpgSign": "false",
    "pull.rebase": "false",
    "merge.renames": "false",
    "merge.gitmemo.name": "gitmemo's merge of memories",
    "merge.gitmemo.driver": f"{shlex.join(OWN_COMMAND)} merge-driver %O %A %B %P",
}
# This outranks any .gitattributes that arrives from a remote.
_ATTRIBUTES = """\
* -text -eol -filter -ident -working-tree-encoding !diff !merge
memories/**/*.md merge=gitmemo
gitmemo.yaml merge=gitmemo
"""


def create_repository(folder: str) -> None:
    """Give `folder` an empty repository, whole or not at all."""
    os.makedirs(folder, mode=0o700, exist_ok=True)
    staging = tempfile.mkdtemp(prefix=".new-", dir=os.path.dirname(folder))
    try:
        git = Git(staging)
        formats = {"GIT_DEFAULT_HASH": "sha1", "GIT_DEFAULT_REF_FORMAT": "files"}
        git.run("init", "--quiet", "--template=", f"--initial-branch={BRANCH}", env=formats)
        for name, value in _GIT_CONFIG.items():
            git.run("config", name, value)
        for name in ("info", "gitmemo"):
            os.mkdir(f"{staging}/.git/{name}")
        with open(f"{staging}/.git/info/attributes", "w", encoding="utf-8") as file:
            file.write(_ATTRIBUTES)
        try:
            os.rename(f"{staging}/.git", f"{folder}/.git")
        except OSError:
            if not os.path.isdir(f"{folder}/.git"):  # Otherwise another process was quicker.
                raise
    finally:
        shutil.rmtree(staging)


def first_files(kind: str, project_id: str | None) -> dict[str, Change]:
    settings = {"format": team_settings.FORMAT, "kind": kind, "project": project_id}
    lines = (f"{name}: {to_yaml(value)}\n" for name, value in settings.items() if value)
    return {
        team_settings.FILE: "".join(lines).encode(),
        "README.md": shipped_text("templates/store/README.md").encode(),
        ".gitattributes": shipped_text("templates/store/gitattributes").encode(),
    }
