"""What `status` says about the agents' set-up."""

import shutil

from gitmemo.agents.install_hosts import HOSTS, Host
from gitmemo.agents.installer import Installer
from gitmemo.checks import Check
from gitmemo.errors import InvalidError
from gitmemo.hosts.config.files import Target
from gitmemo.memories import Memories


def checks(memories: Memories, deep: bool) -> list[Check]:
    installer = Installer(memories.workspace)
    if wired := installer.wired():
        return [_check(installer, host, target) for host, target in wired]
    found = [host.name for host in HOSTS.values() if host.is_on_this_machine()]
    fix = f"Run `gitmemo install {found[0]}`." if found else ""
    return [Check("agents", "warn" if found else "pass", "None is wired.", fix)]


def _check(installer: Installer, host: Host, target: Target) -> Check:
    again = f"`gitmemo install {host.name}{' --project' if target.project else ''}`"
    try:
        changes = installer.plan_install(host, target)
    except InvalidError as error:
        return Check(host.title, "fail", error.message, f"Fix it, then run {again}.")
    if not shutil.which(target.program):
        return Check(host.title, "fail", "gitmemo is not on PATH.", "Add its folder to PATH.")
    # A file outside the project is each teammate's own, and optional.
    if stale := [c.path for c in changes if c.path.is_relative_to(target.project or c.path)]:
        return Check(host.title, "warn", f"{stale[0]} is out of date.", f"Run {again}.")
    return Check(host.title, "pass", f"wired for this {target.level}")
