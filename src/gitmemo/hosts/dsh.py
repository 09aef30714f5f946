"""This file has all that is particular to DeepSeek Harness, which runs Claude Code's hooks."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from gitmemo.hosts.host import Event, Host

if TYPE_CHECKING:
    from pathlib import Path

    from gitmemo.hosts.config.files import HostFiles, Target


class Dsh(Host):
    name = "dsh"
    title = "dsh"
    reports_compaction = False
    shows_notices = False
    takes_follow_ups = False

    def read(self, payload: Mapping[str, Any], folder: str = ".") -> Event:
        # dsh's log is compressed, in a format of its own, so capture goes by the events.
        return super().read(payload, folder)._replace(transcript="")

    def folder(self, target: Target) -> Path:
        return target.folder(".dsh", "DSH_HOME")

    def files(self, target: Target) -> HostFiles:
        from gitmemo.hosts.config import files

        folder = self.folder(target)
        hooks, patch = folder / f"{files.NAME}-hooks.json", folder / "cordis.patch.yml"
        # dsh looks for a relative path in the folder where it starts.
        hooks_path = hooks.relative_to(target.project) if target.project else hooks
        plugins = {
            "mcp-client": {"serverName": files.NAME, "transport": "stdio", **target.server},
            "hooks-claude-code": {"configPath": hooks_path.as_posix()},
        }
        rows: list[dict[str, object]] = [
            {"id": f"{files.NAME}-{plugin}", "name": f"@deepseek-ai/dsh-{plugin}", "config": config}
            for plugin, config in plugins.items()
        ]
        events = files.TURN_EVENTS | {"PreToolUse": "", "PostToolUse": ""}
        written: list[files.File] = [
            files.PatchList(patch, rows),
            files.json_file(hooks, files.hook_groups(target, "dsh", events)),
            *files.skills(target.folder(files.SHARED_FOLDER)),
        ]
        steps = [
            "If your profile lacks @deepseek-ai/dsh-hooks-claude-code, add it with `dsh plugin`."
        ]
        if target.project:
            steps.append(
                "Start dsh at the top of the project, with `--patch .dsh/cordis.patch.yml`."
            )
        return files.HostFiles(written, steps)


HOST = Dsh()
