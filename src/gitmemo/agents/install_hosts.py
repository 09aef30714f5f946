"""What each agent needs in which file."""

import json
import os
import re
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from gitmemo.hosts.config.entries import Default, Hooks, Item, Table
from gitmemo.hosts.config.files import (
    HOOK_SECONDS,
    MARK,
    NAME,
    PRE_APPROVED,
    File,
    HostFiles,
    OwnFile,
    PatchList,
    SettingsFile,
    Target,
    hook_command_pattern,
    hook_groups,
    json_file,
    mentions_gitmemo,
    shipped_skills,
    skills,
)
from gitmemo.hosts.config.toml import TomlDocument
from gitmemo.settings import SETTINGS, variable_of
from gitmemo.shipped import shipped_text

_TURN_EVENTS = dict.fromkeys(("SessionStart", "SubagentStart", "UserPromptSubmit", "Stop"), "")
_SHARED_FOLDER = ".agents"  # every host but Claude Code looks for skills here


def _claude(target: Target, folder: Path) -> HostFiles:
    state = Path(os.environ.get("CLAUDE_CONFIG_DIR") or "~").expanduser() / ".claude.json"
    events = _TURN_EVENTS | {
        "PostToolUse": "Read|Edit|MultiEdit|Write|NotebookEdit",
        "PostToolUseFailure": "Bash",
        "PostCompact": "",
        "SessionEnd": "",
    }
    allowed = [Item(("permissions", "allow"), f"mcp__{NAME}__{tool}") for tool in PRE_APPROVED]
    # Without alwaysLoad, the model sees only the names of the tools.
    server = Table(("mcpServers", NAME), {"type": "stdio", **target.server}, {"alwaysLoad": True})
    files: list[File] = [
        json_file(folder / "settings.json", hook_groups(target, "claude", events), *allowed),
        json_file(target.project / ".mcp.json" if target.project else state, server),
        *skills(folder),
    ]
    steps = [
        "Trust this folder and approve the gitmemo server when Claude Code asks.",
        "Start Claude Code at the top of the project: in a subfolder it skips the project's hooks.",
    ]
    return HostFiles(files, steps if target.project else [])


def _opencode_folder(target: Target) -> Path:
    if target.project:
        return target.folder(".opencode")
    return target.folder(".config", "XDG_CONFIG_HOME") / "opencode"


def _opencode(target: Target, folder: Path) -> HostFiles:
    names = ("opencode.json", "opencode.jsonc")
    candidates = [(target.project or folder) / name for name in names]
    config = max(candidates, key=lambda path: (mentions_gitmemo(path), path.exists()))
    launch = {"type": "local", "command": [target.program, "mcp"]}
    # In code mode, OpenCode 2 hides the tools behind its `execute` tool.
    server = Table(("mcp", NAME), launch, {"codemode": False})
    # Tools need no approval by default, and the last matching rule wins.
    answers = {"*": "ask", **dict.fromkeys(PRE_APPROVED, "allow")}
    rules = [Default(("permission", f"{NAME}_{tool}"), answer) for tool, answer in answers.items()]
    blank = '{\n  "$schema": "https://opencode.ai/config.json"\n}\n'
    plugin = shipped_text("hooks/opencode.js").replace(
        f'GITMEMO = "{NAME}"', f"GITMEMO = {json.dumps(target.program)}"
    )
    files: list[File] = [
        json_file(config, server, *rules, dialect="comments and trailing commas", blank=blank),
        OwnFile(folder / "plugins" / f"{NAME}.js", plugin),
        *(_opencode_command(folder, name, skill) for name, skill in shipped_skills()),
        *skills(target.folder(_SHARED_FOLDER)),
    ]
    return HostFiles(files)


def _opencode_command(folder: Path, name: str, skill: str) -> OwnFile:
    """OpenCode lists commands after a slash, but not skills."""
    summary = re.findall(r'^description: "(.+?\.)', skill, re.MULTILINE)[0]
    header = f"---\n# {MARK}\ndescription: {json.dumps(summary)}\n---\n"
    return OwnFile(
        folder / "commands" / f"{name}.md", f"{header}Use the {name} skill. $ARGUMENTS\n"
    )


# Codex starts a server with no variables but these, and it must find the same store as the hooks.
_CODEX_VARIABLES = [
    *("GITMEMO_HOME", "GITMEMO_PROJECT", "GITMEMO_NESTED", *map(variable_of, SETTINGS)),
    *("XDG_DATA_HOME", "XDG_CONFIG_HOME", "XDG_CACHE_HOME", "XDG_RUNTIME_DIR"),
    *("HF_HOME", "HF_HUB_CACHE", "HF_HUB_OFFLINE", "SSH_AUTH_SOCK", "GIT_SSH_COMMAND"),
]


def _codex(target: Target, folder: Path) -> HostFiles:
    events = _TURN_EVENTS | {"PostToolUse": "Bash|apply_patch", "SessionEnd": ""}
    defaults = {
        "env_vars": _CODEX_VARIABLES,
        "default_tools_approval_mode": "prompt",
        "tools": {tool: {"approval_mode": "approve"} for tool in PRE_APPROVED},
    }
    server = Table(("mcp_servers", NAME), target.server, defaults)
    # After one second, Codex would begin the first turn without the server's tools.
    patience = Default(("mcp_optional_startup_grace_ms",), 4000)
    files: list[File] = [
        json_file(folder / "hooks.json", hook_groups(target, "codex", events, {"SessionEnd": 3})),
        SettingsFile(folder / "config.toml", TomlDocument, [patience, server], blank=""),
        *skills(target.folder(_SHARED_FOLDER)),
    ]
    trust = ["Trust this project when Codex asks."] if target.project else []
    approve = "In Codex, run /hooks and approve gitmemo's hooks: until then it skips them."
    return HostFiles(files, [*trust, approve])


def _gemini_folder(target: Target, name: str = ".gemini") -> Path:
    return target.folder("", "GEMINI_CLI_HOME") / name


def _gemini(target: Target, folder: Path) -> HostFiles:
    events = dict.fromkeys(("SessionStart", "BeforeAgent", "AfterAgent", "SessionEnd"), "")
    events["AfterTool"] = "read_file|write_file|replace|run_shell_command"
    hooks = hook_groups(target, "gemini", events, dict.fromkeys(events, HOOK_SECONDS * 1000))
    server = Table(("mcpServers", NAME), target.server, {})
    rule = '\n[[rule]]\nmcpName = "{}"\ntoolName = "{}"\ndecision = "allow"\npriority = 100\n'
    policy = f"# {MARK}\n" + "".join(rule.format(NAME, tool) for tool in PRE_APPROVED)
    files: list[File] = [
        json_file(folder / "settings.json", hooks, server, dialect="comments"),
        # Gemini CLI ignores a project's policies, so this one is always the user's.
        OwnFile(_gemini_folder(Target()) / "policies" / f"{NAME}.toml", policy),
        *skills(_gemini_folder(target, _SHARED_FOLDER)),
    ]
    steps = ["Trust the project's folder when Gemini CLI asks."]
    if target.project:
        steps.append("Start Gemini CLI at the top of the project: a subfolder has other settings.")
    return HostFiles(files, steps)


def _cursor(target: Target, folder: Path) -> HostFiles:
    events = ["sessionStart", "beforeSubmitPrompt", "postToolUse", "postToolUseFailure"]
    events += ["stop", "sessionEnd"]
    handler = {"command": target.hook_command("cursor"), "timeout": HOOK_SECONDS}
    hooks = Hooks(dict.fromkeys(events, handler), hook_command_pattern("cursor"))
    server = Table(("mcpServers", NAME), {"type": "stdio", **target.server}, {})
    files: list[File] = [
        json_file(folder / "hooks.json", hooks, dialect="comments", blank='{\n  "version": 1\n}\n'),
        json_file(folder / "mcp.json", server, dialect="comments"),
        *skills(target.folder(_SHARED_FOLDER)),
    ]
    # An allowlist in a file would replace the one that the user keeps in the app.
    return HostFiles(
        files, [f"In Cursor's MCP settings, enable gitmemo and allow {', '.join(PRE_APPROVED)}."]
    )


def _dsh(target: Target, folder: Path) -> HostFiles:
    hooks, patch = folder / f"{NAME}-hooks.json", folder / "cordis.patch.yml"
    # dsh looks for a relative path in the folder where it starts.
    hooks_path = hooks.relative_to(target.project) if target.project else hooks
    plugins = {
        "mcp-client": {"serverName": NAME, "transport": "stdio", **target.server},
        "hooks-claude-code": {"configPath": hooks_path.as_posix()},
    }
    rows: list[dict[str, object]] = [
        {"id": f"{NAME}-{plugin}", "name": f"@deepseek-ai/dsh-{plugin}", "config": config}
        for plugin, config in plugins.items()
    ]
    files: list[File] = [
        PatchList(patch, rows),
        json_file(hooks, hook_groups(target, "dsh", _TURN_EVENTS | {"PostToolUse": ""})),
        *skills(target.folder(_SHARED_FOLDER)),
    ]
    steps = ["If your profile lacks @deepseek-ai/dsh-hooks-claude-code, add it with `dsh plugin`."]
    if target.project:
        steps.append("Start dsh at the top of the project, with `--patch .dsh/cordis.patch.yml`.")
    return HostFiles(files, steps)


@dataclass(frozen=True)
class Host:
    name: str
    title: str
    wire: Callable[[Target, Path], HostFiles]
    folder: Callable[[Target], Path]

    def wiring(self, target: Target) -> HostFiles:
        return self.wire(target, self.folder(target))

    def is_on_this_machine(self) -> bool:
        return bool(shutil.which(self.name)) or self.folder(Target()).is_dir()


HOSTS = {
    host.name: host
    for host in (
        Host(
            "claude", "Claude Code", _claude, lambda at: at.folder(".claude", "CLAUDE_CONFIG_DIR")
        ),
        Host("opencode", "OpenCode", _opencode, _opencode_folder),
        Host("codex", "Codex", _codex, lambda at: at.folder(".codex", "CODEX_HOME")),
        Host("gemini", "Gemini CLI", _gemini, _gemini_folder),
        Host("cursor", "Cursor", _cursor, lambda at: at.folder(".cursor")),
        Host("dsh", "dsh", _dsh, lambda at: at.folder(".dsh", "DSH_HOME")),
    )
}
