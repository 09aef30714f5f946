"""The real agent hosts: where each comes from, and how to point it at the scripted model."""

import json
import os
import platform
import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import pytest
from live.harness.model_server import URL

# Both are read on import, before any fixture replaces HOME.
CACHE = Path.home() / ".cache" / "gitmemo-tests"
_NPM_ENV = dict(os.environ)
_WORKER = os.environ.get("PYTEST_XDIST_WORKER", "only")
_ARCH = {"x86_64": "x64", "aarch64": "arm64"}.get(platform.machine())


@dataclass(frozen=True)
class Host:
    label: str
    name: str  # of its command, and for `gitmemo install`
    package: str
    version: str
    executable: str
    headless: tuple  # arguments that answer one prompt from stdin
    shell_tool: tuple  # name and argument
    read_tool: tuple | None
    mcp_tool: dict
    env: dict = field(default_factory=dict)
    files: dict = field(default_factory=dict)  # under HOME; <project> stands for the checkout
    installer: tuple = ("npm", "install", "--no-audit", "--no-fund", "--prefix")
    project_arguments: tuple = ()  # These make it read the project's settings.
    reads_stdin: bool = True
    node: str = "node"

    def download(self):
        """Returns the pinned executable, from npm on first use."""
        folder = CACHE / f"{self.label}-{self.version}"
        if not folder.exists():
            CACHE.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
                staged = Path(scratch, folder.name)
                staged.mkdir()
                npm = [
                    *self.installer,
                    staged,
                    "--ignore-scripts",
                    f"{self.package}@{self.version}",
                ]
                path = os.pathsep.join([os.path.dirname(shutil.which(self.node)), _NPM_ENV["PATH"]])
                subprocess.run(npm, env={**_NPM_ENV, "PATH": path}, check=True)
                with suppress(OSError):  # Another worker may have been quicker.
                    staged.rename(folder)
        return folder / "node_modules" / self.executable

    def shell(self, command):
        name, argument = self.shell_tool
        described = {"description": "Run it"} if self is DSH else {}
        return {"name": name, "arguments": {argument: command, **described}}

    def read(self, path):
        if self.read_tool is None:
            return self.shell(f"cat {path}")
        name, argument = self.read_tool
        return {"name": name, "arguments": {argument: str(path)}}

    def mcp(self, tool, **arguments):
        names = {key: value.format(tool) for key, value in self.mcp_tool.items()}
        # OpenCode 2 does not wait for MCP servers to start.
        patience = {"until_offered": self.shell("sleep 0.5")} if self is OPENCODE_2 else {}
        return {**names, "arguments": arguments, **patience}


CLAUDE = Host(
    label="claude",
    name="claude",
    package="@anthropic-ai/claude-code",
    version="2.1.358",
    executable=f"@anthropic-ai/claude-code-linux-{_ARCH}/claude",
    headless=("--allowedTools=Bash,Read", "--print"),
    shell_tool=("Bash", "command"),
    read_tool=("Read", "file_path"),
    mcp_tool={"name": "mcp__gitmemo__{}"},
    env={
        "ANTHROPIC_BASE_URL": URL,
        "ANTHROPIC_API_KEY": "dummy",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    },
    files={".claude.json": '{"projects": {"<project>": {"hasTrustDialogAccepted": true}}}'},
)

_OPENCODE_CONFIG = {
    "autoupdate": False,
    "share": "disabled",
    "model": "scripted/model",
    "small_model": "scripted/model",
    "enabled_providers": ["scripted"],
    "provider": {
        "scripted": {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{URL}/v1", "apiKey": "dummy"},
            "models": {"model": {"tool_call": True, "limit": {"context": 100000, "output": 4000}}},
        }
    },
}
_OPENCODE_OFF = ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS", "SHARE")
_OPENCODE = {
    "name": "opencode",
    "mcp_tool": {"name": "gitmemo_{}"},
    # Online, version 1 installs its plugin package into each config folder.
    "env": {"npm_config_offline": "true"} | {f"OPENCODE_DISABLE_{x}": "1" for x in _OPENCODE_OFF},
    "files": {".config/opencode/opencode.json": json.dumps(_OPENCODE_CONFIG, indent=2)},
}

OPENCODE_1 = Host(
    label="opencode1",
    package="opencode-ai",
    version="1.19.5",
    executable=f"opencode-linux-{_ARCH}/bin/opencode",
    headless=("run", "--title", "test"),
    shell_tool=("bash", "command"),
    read_tool=("read", "filePath"),
    **_OPENCODE,
)

OPENCODE_2 = Host(
    label="opencode2",
    package="@opencode/cli",
    version="2.2.5",
    executable=f"@opencode/cli-linux-{_ARCH}/bin/opencode",
    headless=("run", "--standalone", "--title", "test"),
    shell_tool=("shell", "command"),
    read_tool=("read", "path"),
    **_OPENCODE,
)

_CODEX_CONFIG = f"""\
model = "scripted"
model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false

[model_providers.scripted]
name = "scripted"
base_url = "{URL}/v1"
env_key = "SCRIPTED_KEY"
wire_api = "responses"

[projects."<project>"]
trust_level = "trusted"
"""

CODEX = Host(
    label="codex",
    name="codex",
    package="@openai/codex",
    version="0.177.4",
    executable="@openai/codex/bin/codex.js",
    headless=(
        "exec",
        "--dangerously-bypass-hook-trust",  # stands for the user's approval in /hooks
        "--config=mcp_optional_startup_grace_ms=30000",  # for an overloaded machine
    ),
    shell_tool=("exec_command", "cmd"),
    read_tool=None,
    mcp_tool={"namespace": "mcp__gitmemo", "name": "{}"},
    env={"SCRIPTED_KEY": "dummy"},
    files={".codex/config.toml": _CODEX_CONFIG},
)

_GEMINI_SETTINGS = {
    "model": {"name": "gemini-2.5-flash"},
    "security": {"auth": {"selectedType": "gemini-api-key"}},
    "privacy": {"usageStatisticsEnabled": False},
    "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
}

GEMINI = Host(
    label="gemini",
    name="gemini",
    package="@google/gemini-cli",
    version="0.72.0",
    executable="@google/gemini-cli/bundle/gemini.js",
    headless=("--allowed-tools=run_shell_command",),
    shell_tool=("run_shell_command", "command"),
    read_tool=("read_file", "file_path"),
    mcp_tool={"name": "mcp_gitmemo_{}"},
    env={
        "GOOGLE_GEMINI_BASE_URL": URL,
        "GEMINI_API_KEY": "dummy",
        "GEMINI_CLI_TRUST_WORKSPACE": "true",
    },
    files={".gemini/settings.json": json.dumps(_GEMINI_SETTINGS, indent=2)},
)

COPILOT = Host(
    label="copilot",
    name="copilot",
    package="@github/copilot",
    version="1.0.102",
    executable=f"@github/copilot-linux-{_ARCH}/copilot",
    headless=("--allow-tool=shell", "--allow-tool=write", "--allow-all-paths"),
    shell_tool=("bash", "command"),
    read_tool=("view", "path"),
    mcp_tool={"name": "gitmemo-{}"},
    env={
        "COPILOT_OFFLINE": "true",
        "COPILOT_PROVIDER_BASE_URL": f"{URL}/v1",
        "COPILOT_PROVIDER_API_KEY": "dummy",
        "COPILOT_MODEL": "scripted",
        # Otherwise it would unpack 200 MB into each test's home. Workers must not unpack together.
        "COPILOT_PKG_CACHE_HOME": str(CACHE / "copilot-unpacked" / _WORKER),
    },
    files={".copilot/config.json": '{"trustedFolders": ["<project>"]}'},
)

DSH = Host(
    label="dsh",
    name="dsh",
    package="@deepseek-ai/dsh",
    version="0.1.0-rc.8",
    executable="@deepseek-ai/dsh/lib/bin.js",
    headless=("--profile", "headless"),
    shell_tool=("bash", "command"),
    read_tool=("read", "file_path"),
    mcp_tool={"name": "mcp__gitmemo__{}"},
    env={"DEEPSEEK_BASE_URL": f"{URL}/v1", "DEEPSEEK_API_KEY": "dummy"},
    # npm finds no way through its dependencies, and dsh does not start on their later versions.
    installer=(
        *("npx", "--yes", "pnpm@11.7.0", "add", "--config.node-linker=hoisted"),
        *("--config.resolution-mode=time-based", "--dir"),
    ),
    project_arguments=("--patch", ".dsh/cordis.patch.yml"),
    reads_stdin=False,
    node=f"{sys.prefix}/node24/bin/node",
)

HOSTS = (CLAUDE, OPENCODE_1, OPENCODE_2, CODEX, GEMINI, COPILOT, DSH)


def only(*hosts):
    """Runs a test on these hosts, and not on all."""
    return pytest.mark.parametrize("host", hosts, ids=lambda host: host.label)


if __name__ == "__main__":
    for each in HOSTS:
        each.download()
