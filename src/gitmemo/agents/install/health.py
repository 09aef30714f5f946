"""What `status` says about the agents' set-up."""

import shutil

from gitmemo.agents.install.hosts import HOSTS, Host
from gitmemo.agents.install.installer import Installer
from gitmemo.agents.install.place import Place
from gitmemo.checks import Check
from gitmemo.errors import InvalidError
from gitmemo.memories import Memories


def checks(memories: Memories, deep: bool) -> list[Check]:
    installer = Installer(memories.workspace)
    if wired := installer.wired():
        return [_check(installer, host, place) for host, place in wired]
    found = [host.name for host in HOSTS.values() if host.is_on_this_machine()]
    fix = f"Run `gitmemo install {found[0]}`." if found else ""
    return [Check("agents", "warn" if found else "pass", "None is wired.", fix)]


def _check(installer: Installer, host: Host, place: Place) -> Check:
    again = f"`gitmemo install {host.name}{' --project' if place.project else ''}`"
    try:
        changes = installer.plan_install(host, place)
    except InvalidError as error:
        return Check(host.title, "fail", error.message, f"Fix it, then run {again}.")
    if not shutil.which(place.program):
        return Check(host.title, "fail", "gitmemo is not on PATH.", "Add its folder to PATH.")
    # A file outside the project is each teammate's own, and optional.
    if stale := [c.path for c in changes if c.path.is_relative_to(place.project or c.path)]:
        return Check(host.title, "warn", f"{stale[0]} is out of date.", f"Run {again}.")
    return Check(host.title, "pass", f"wired for this {place.level}")
