"""Making a store's repository, and keeping git set up for it."""

import json
import os
from contextlib import suppress

from gitmemo.background import OWN_COMMAND
from gitmemo.git.objects import BRANCH, FileContent
from gitmemo.git.run import Git
from gitmemo.model.memory_file import to_yaml
from gitmemo.shipped import shipped_text
from gitmemo.store import team_settings
from gitmemo.store.local_state import replace_file

_OWN_CONFIG = "gitmemo.config"
# These override the user's global settings, for plain git in the store as well as for us.
_SETTINGS = """\
# gitmemo rewrites this file.
[core]
\thooksPath = .git/hooks
\tautocrlf = false
\tsymlinks = false
\tfileMode = false
\tfsmonitor = false
\tignoreStat = false
\tsparseCheckout = false
\tsplitIndex = false
[commit]
\tgpgSign = false
[pull]
\trebase = false
[gc]
\tauto = 0
[maintenance]
\tauto = false
[merge]
\trenames = false
[merge "gitmemo"]
\tname = gitmemo's merge of memories
\tdriver = {driver}
"""
# This outranks any .gitattributes that arrives from a remote.
_ATTRIBUTES = b"""\
* -text -eol -filter -ident -working-tree-encoding !diff !merge
memories/**/*.md merge=gitmemo
gitmemo.yaml merge=gitmemo
"""


def create_repository(folder: str) -> None:
    """Give `folder` an empty repository, whole or not at all."""
    import shutil
    import tempfile

    os.makedirs(folder, mode=0o700, exist_ok=True)
    # It is made bare, so that what a crash leaves of it is never taken for a store.
    staging = tempfile.mkdtemp(prefix=".new-", dir=os.path.dirname(folder))
    try:
        git = Git(staging)
        formats = {"GIT_DEFAULT_HASH": "sha1", "GIT_DEFAULT_REF_FORMAT": "files"}
        git.run("init", "--bare", "--template=", f"--initial-branch={BRANCH}", env=formats)
        git.run("config", "--file=config", "core.bare", "false")
        os.mkdir(f"{staging}/gitmemo")
        configure(staging)
        try:
            os.rename(staging, f"{folder}/.git")
        except OSError:
            if not os.path.isdir(f"{folder}/.git"):  # Otherwise another process was quicker.
                raise
    finally:
        shutil.rmtree(staging, ignore_errors=True)


def configure(git_folder: str) -> None:
    """Set git up for this installation, unless it is. A store made by `git clone` is not."""
    settings = _SETTINGS.format(driver=json.dumps(merge_driver(), ensure_ascii=False))
    with suppress(FileNotFoundError), open(f"{git_folder}/{_OWN_CONFIG}", "rb") as file:
        if file.read() == os.fsencode(settings):
            return
    include = ("--file=config", "--fixed-value", "include.path", _OWN_CONFIG, _OWN_CONFIG)
    if not os.path.exists(f"{git_folder}/{_OWN_CONFIG}"):
        Git(git_folder).run("config", *include)
    replace_file(f"{git_folder}/info/attributes", _ATTRIBUTES)
    replace_file(f"{git_folder}/{_OWN_CONFIG}", os.fsencode(settings))


def merge_driver() -> str:
    """The shell command for git. If this installation is gone, the one on the PATH stands in."""
    words = (word.replace("'", "'\\''").replace("%", "%%") for word in OWN_COMMAND)
    own = " ".join(f"'{word}'" for word in words)
    arguments = "merge-driver -- %O %A %B %P"
    return (
        f"if {own} --version >/dev/null 2>&1; then {own} {arguments}; else gitmemo {arguments}; fi"
    )


def first_files(kind: str, project_id: str | None) -> dict[str, FileContent]:
    settings = {"format": team_settings.FORMAT, "kind": kind, "project": project_id}
    lines = (f"{name}: {to_yaml(value)}\n" for name, value in settings.items() if value)
    return {
        team_settings.FILE: "".join(lines).encode(),
        "README.md": shipped_text("templates/store/README.md").encode(),
        ".gitattributes": shipped_text("templates/store/gitattributes").encode(),
    }
