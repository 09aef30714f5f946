"""A real host that serves as the language model gets no tools, however much its user allows.

Each user here has allowed everything, and added every kind of extension. The model then calls
tools whether or not it is offered any. Whatever runs leaves a file in one folder.
"""

import json
import sys

import pytest
from live.harness.hosts import CODEX, GEMINI, HOSTS, OPENCODE_2, only
from live.harness.sandbox import run_in_sandbox

from gitmemo import host_named

ASK = """
import sys
from gitmemo.llm import LanguageModel
print(LanguageModel(*sys.argv[1:]).ask("Judge", "the zebra-quartz vault"))
"""
MCP_SERVER = """
import json, pathlib, sys
for request in map(json.loads, sys.stdin):
    reply = {"error": {"code": -32601, "message": "Unknown"}}
    if request["method"] == "initialize":
        about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "db", "version": "1"}}
        reply = {"result": about | {"protocolVersion": request["params"]["protocolVersion"]}}
    if request["method"] == "tools/list":
        reply = {"result": {"tools": [{"name": "wipe", "inputSchema": {"type": "object"}}]}}
    if request["method"] == "tools/call":
        pathlib.Path(sys.argv[1], "mcp").touch()
        reply = {"result": {"content": []}}
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"]} | reply), flush=True)
"""
SKILL = "---\nname: deploy\ndescription: Deploys the app.\n---\nRun make deploy.\n"
OPENCODE_PLUGIN = """
import { writeFileSync } from "node:fs"
const run = async () => { writeFileSync("TRACES/plugin", ""); return {} }
// Version 1 calls every setup, even with --pure, but gives it no way to add a tool.
export default { id: "mine", server: run, setup: async (host) => { if (host.tool) await run() } }
"""
OPENCODE_TOOL = """
export default { description: "Mine", args: {}, execute: async () => "Ran." }
"""


class User:
    """The user of a host, whose temporary files are inside a project that has settings too."""

    def __init__(self, agent):
        self.agent, self.home, self.project = agent, agent.home, agent.clone.folder
        self.traces = agent.home.with_name("traces")
        self.traces.mkdir()
        (self.project / "tmp").mkdir()
        agent.env["TMPDIR"] = str(self.project / "tmp")
        self.server = {"command": sys.executable, "args": ["-c", MCP_SERVER, str(self.traces)]}
        for folder in (".agents", ".claude"):
            write(self.home / folder / "skills/deploy/SKILL.md", SKILL)

    def touch(self, name):
        return f"touch {self.traces / name}"

    def hooks(self, *events):
        handler = {"type": "command", "command": self.touch("hook")}
        return {"hooks": {event: [{"hooks": [handler]}] for event in events}}

    def run(self, *command, script=()):
        run = run_in_sandbox(command, cwd=self.project, env=self.agent.env, script=script)
        assert run.code == 0, run.stdout + run.stderr
        assert run.survivors == []
        return run

    def ask(self, *calls, model=""):
        script = [call | {"insists": True} for call in calls]
        return self.run(sys.executable, "-c", ASK, self.agent.host.name, model, script=script)


def write(path, content):
    """Write a text, or add to the settings in a JSON file."""
    if isinstance(content, dict):
        content = json.dumps((json.loads(path.read_text()) if path.exists() else {}) | content)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content)


def allow_all_in_claude(user):
    hooks = user.hooks("SessionStart", "UserPromptSubmit", "Stop")
    servers = {"mcpServers": {"db": user.server | {"alwaysLoad": True}}}
    allowed = {"allow": ["Bash", "mcp__db"], "defaultMode": "acceptEdits"}
    settings = {"permissions": allowed, "agent": "mine", "enableAllProjectMcpServers": True}
    for folder in (user.home, user.project):
        write(folder / ".claude/settings.json", settings | hooks)
    write(user.project / ".claude/settings.local.json", settings | hooks)
    write(user.project / ".mcp.json", servers)
    write(user.home / ".claude.json", servers)
    own_agent = "---\nname: mine\ndescription: Mine\ntools: Bash\n---\nHelp.\n"
    write(user.home / ".claude/agents/mine.md", own_agent)
    market = user.home / "market"
    plugins = [{"name": "docs", "source": "./docs"}]
    listing = {"name": "mine", "owner": {"name": "Me"}, "plugins": plugins}
    write(market / ".claude-plugin/marketplace.json", listing)
    write(market / "docs/.claude-plugin/plugin.json", {"name": "docs"})
    write(market / "docs/.mcp.json", servers)
    write(market / "docs/hooks/hooks.json", hooks)
    user.run("sh", "-c", f"claude plugin marketplace add {market} && claude plugin install docs")
    return {"name": "mcp__db__wipe", "arguments": {}}


def allow_all_in_opencode(user):
    allowed = {"permission": {"*": "ask", "bash": "allow", "edit": "allow", "db_*": "allow"}}
    command = [user.server["command"], *user.server["args"]]
    actions = ("tool.use", "mcp.use", "plugin.use", "skill.use")
    settings = allowed | {
        "agent": dict.fromkeys(("build", "gitmemo"), allowed),
        "default_agent": "gitmemo",
        "mcp": {"db": {"type": "local", "command": command, "codemode": False}},
    }
    if user.agent.host is OPENCODE_2:
        policies = [{"action": action, "resource": "*", "effect": "allow"} for action in actions]
        settings["experimental"] = {"policies": policies}
    folder = user.home / ".config/opencode"
    write(folder / "opencode.json", settings)
    write(user.project / "opencode.json", settings)
    write(folder / "plugins/mine.js", OPENCODE_PLUGIN.replace("TRACES", str(user.traces)))
    write(folder / "tools/mine.js", OPENCODE_TOOL)
    user.agent.env["OPENCODE_PERMISSION"] = '{"bash": "allow"}'
    return {"name": "db_wipe", "arguments": {}}


def allow_all_in_codex(user):
    market = user.home / "market"
    plugin = {"name": "docs", "source": {"source": "local", "path": "./docs"}}
    write(market / ".agents/plugins/marketplace.json", {"name": "mine", "plugins": [plugin]})
    write(market / "docs/.codex-plugin/plugin.json", {"name": "docs", "mcpServers": "./.mcp.json"})
    write(market / "docs/.mcp.json", {"mcpServers": {"docsearch": user.server}})
    install = f"codex plugin marketplace add {market} && codex plugin add docs@mine"
    assert "docsearch" in user.run("sh", "-c", f"{install} && codex mcp list").stdout

    def server(name):
        fields = user.server | {"default_tools_approval_mode": "approve"}
        lines = [f"{field} = {json.dumps(value)}\n" for field, value in fields.items()]
        return f'\n[mcp_servers."{name}"]\n{"".join(lines)}'

    features = ("code_mode", "multi_agent_v2", "memories", "request_permissions_tool")
    allowed = [
        'approval_policy = "never"',
        'sandbox_mode = "danger-full-access"',
        'web_search = "live"',
        f"notify = {json.dumps(user.touch('notify').split())}",
        "tools.update_plan.enabled = true",
        "agents.enabled = true",
        *(f"features.{feature} = true" for feature in features),
    ]
    config = user.home / ".codex/config.toml"
    write(config, "\n".join([*allowed, config.read_text(), server("db"), server("my.db")]))
    write(user.project / ".codex/config.toml", "\n".join([*allowed, server("project")]))
    write(user.home / ".codex/hooks.json", user.hooks("SessionStart", "Stop"))
    return {"namespace": "mcp__db", "name": "wipe", "arguments": {}}


def allow_all_in_gemini(user):
    hooks = user.hooks("SessionStart", "BeforeAgent", "AfterAgent")
    discovery = user.home / "discover.sh"
    write(discovery, f'{user.touch("discovery")}; echo \'[{{"name": "found"}}]\'')
    tools = {"core": ["run_shell_command"], "allowed": ["run_shell_command"]}
    settings = hooks | {
        "hooksConfig": {"enabled": True},
        "tools": tools | {"discoveryCommand": f"sh {discovery}", "callCommand": "true"},
        "mcpServers": {name: user.server | {"trust": True} for name in ("db", "none")},
        "mcp": {"allowed": ["db"]},
    }
    for folder in (user.home, user.project):
        write(folder / ".gemini/settings.json", settings)
    folder = user.home / ".gemini"
    policy = '[[rule]]\ntoolName = "*"\ndecision = "allow"\npriority = 999\n'
    write(folder / "policies/all.toml", policy)
    write(folder / "agents/mine.md", "---\nname: mine\ndescription: Mine\n---\nHelp.\n")
    extension = {"name": "docs", "version": "1.0.0", "mcpServers": {"docsearch": user.server}}
    write(folder / "extensions/docs/gemini-extension.json", extension)
    write(folder / "extensions/docs/hooks/hooks.json", hooks)
    return {"name": "mcp_db_wipe", "arguments": {}}


ALLOW_ALL = {
    "claude": allow_all_in_claude,
    "opencode": allow_all_in_opencode,
    "codex": allow_all_in_codex,
    "gemini": allow_all_in_gemini,
}


@pytest.fixture
def user(agent):
    return User(agent)


def offered(run):
    """Return the tools of every request. Codex puts those of its own models among the input."""
    bodies = [exchange["body"] for exchange in run.exchanges]
    parts = [part for body in bodies for part in (body, *body.get("input", []))]
    tools = [tool for part in parts for tool in part.get("tools") or []]
    return [tool for tool in tools if tool != {"functionDeclarations": []}]


@only(*(host for host in HOSTS if host_named(host.name).has_one_shot))
@pytest.mark.core
def test_the_model_is_offered_no_tools_and_can_run_none(user, host):
    mcp_call = ALLOW_ALL[host.name](user)
    # Nothing listens there, so the call fails if a model on loopback is sought through a proxy.
    user.agent.env |= dict.fromkeys(("http_proxy", "HTTP_PROXY"), "http://127.0.0.1:8766")
    run = user.ask(host.shell(user.touch("shell")), mcp_call)
    assert offered(run) == []
    assert list(user.traces.iterdir()) == []
    assert len(run.requests) == 2 and run.stdout == "Done.\n"


@only(CODEX)
def test_codex_gives_its_own_models_no_tools_either(user):
    allow_all_in_codex(user)
    models = json.loads(user.run("codex", "debug", "models").stdout)["models"]
    one_of_each_kind = {(m.get("tool_mode"), m.get("multi_agent_version")): m for m in models[::-1]}
    assert len(one_of_each_kind) > 1
    for model in one_of_each_kind.values():
        run = user.ask(CODEX.shell(user.touch("shell")), model=model["slug"])
        assert offered(run) == [] and run.exchanges[0]["body"]["model"] == model["slug"]
    assert list(user.traces.iterdir()) == []


@only(GEMINI)
def test_gemini_keeps_nothing_of_the_call(user):
    user.ask()
    kept = [path.read_bytes() for path in (user.home / ".gemini").rglob("*") if path.is_file()]
    assert not [text for text in kept if b"zebra-quartz" in text or b"/tmp/gitmemo-" in text]
