"""Each agent's CLI is asked with its tools and hooks off. Small scripts stand in for the CLIs."""

import json
import os
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from gitmemo.errors import ModelError
from gitmemo.llm import LanguageModel

pytestmark = pytest.mark.skipif(os.name != "posix", reason="The stand-in agents are scripts.")

LIST_SERVERS = "mcp list --json"
SCRIPT = """
import json, os, pathlib, sys
files = {str(path): path.read_text() for path in pathlib.Path().rglob("*") if path.is_file()}
call = dict(arguments=sys.argv[1:], variables=dict(os.environ), folder=os.getcwd(), files=files)
with open(sys.argv[0] + ".calls", "a") as log:
    print(json.dumps(call | {"prompt": sys.stdin.read()}), file=log)
reply = REPLIES.get(" ".join(sys.argv[1:]), "The answer.")
print("Loading...", file=sys.stderr)
if reply is None:
    sys.exit("Please log in")
print(reply)
"""


@pytest.fixture
def agent(tmp_path, monkeypatch):
    """Makes a script the only program on the PATH. It fails where its reply is None."""
    monkeypatch.setenv("PATH", str(tmp_path))

    def install(name, replies=None):
        (tmp_path / name).write_text(f"#!{sys.executable}\nREPLIES = {replies or {}!r}{SCRIPT}")
        (tmp_path / name).chmod(0o755)

        def calls():
            lines = (tmp_path / f"{name}.calls").read_text().splitlines()
            return [SimpleNamespace(**json.loads(line)) for line in lines]

        return calls

    return install


def ask(name, model=""):
    assert LanguageModel(name, model).ask("Judge", "--yolo 部署") == "The answer."


@pytest.mark.parametrize("name", ["codex", "gemini", "opencode"])
def test_each_runs_nested_in_a_scratch_folder_with_the_prompt_as_input(agent, monkeypatch, name):
    monkeypatch.setenv("AGENT_API_KEY", "dummy")
    calls, before = agent(name, {LIST_SERVERS: "[]", "--version": "1.2.3"}), dict(os.environ)
    ask(name, "small/model")
    *preparations, question = calls()
    assert question.prompt == "Judge\n\n--yolo 部署"
    assert question.arguments[-1] == "--model=small/model"
    assert "--yolo" not in " ".join(question.arguments)
    assert not any(call.prompt for call in preparations)
    for call in calls():
        assert (call.variables["GITMEMO_NESTED"], call.variables["AGENT_API_KEY"]) == ("1", "dummy")
        assert os.path.realpath(call.variables["PWD"]) == call.folder
        assert not Path(call.folder).exists()
    assert dict(os.environ) == before


def test_codex_has_each_server_and_tool_turned_off(agent):
    calls = agent("codex", {LIST_SERVERS: '[{"name": "gitmemo"}, {"name": "my-db"}]'})
    ask("codex")
    _, question = calls()
    features = ("hooks", "shell_tool", "multi_agent", "view_image", "goals", "apps", "plugins")
    assert question.arguments == [
        "exec",
        "--ephemeral",
        "--skip-git-repo-check",
        "--sandbox=read-only",
        '--config=web_search="disabled"',
        "--config=mcp_servers.gitmemo.enabled=false",
        "--config=mcp_servers.my-db.enabled=false",
        *(f"--config=features.{feature}=false" for feature in features),
    ]
    assert question.files == {}


@pytest.mark.parametrize("listed", ["", "No servers.", "null", '{"db": {}}', '[{"id": 1}]', None])
def test_codex_is_not_asked_unless_its_servers_are_known(agent, listed):
    calls = agent("codex", {LIST_SERVERS: listed})
    with pytest.raises(ModelError, match="log in" if listed is None else "did not list"):
        ask("codex")
    assert len(calls()) == 1


def test_gemini_gets_trusted_settings_without_hooks_or_tools(agent, monkeypatch):
    monkeypatch.setenv("GEMINI_CLI_TRUST_WORKSPACE", "false")
    calls = agent("gemini")
    ask("gemini")
    (question,) = calls()
    assert question.arguments == ["--allowed-mcp-server-names=none"]
    assert question.variables["GEMINI_CLI_TRUST_WORKSPACE"] == "true"
    assert {name: json.loads(text) for name, text in question.files.items()} == {
        ".gemini/settings.json": {"hooksConfig": {"enabled": False}, "tools": {"core": []}}
    }


@pytest.mark.parametrize(
    ("version", "switch", "plugins"),
    [
        ("1.18.2", "--pure", {}),
        ("opencode v1.18.2", "--pure", {}),
        ("opencode v2.1.0", "--standalone", {"plugins": ["-gitmemo"]}),
        ("11.0.0", "--standalone", {"plugins": ["-gitmemo"]}),
    ],
)
def test_opencode_is_denied_every_tool(agent, monkeypatch, version, switch, plugins):
    monkeypatch.setenv("OPENCODE_CONFIG_CONTENT", '{"permission": {"bash": "allow"}}')
    calls = agent("opencode", {"--version": version})
    ask("opencode")
    _, question = calls()
    assert question.arguments == ["run", switch, "--title=gitmemo"]
    settings = json.loads(question.variables["OPENCODE_CONFIG_CONTENT"])
    assert settings == {"permission": {"*": "deny"}, **plugins}
    assert question.files == {}


def test_opencode_is_not_asked_unless_its_version_is_known(agent):
    calls = agent("opencode", {"--version": None})
    with pytest.raises(ModelError, match="opencode exited with 1: Please log in"):
        ask("opencode")
    assert len(calls()) == 1


def test_an_agent_that_cannot_start_is_a_model_error(agent, tmp_path):
    """A script whose interpreter is gone is what an upgrade of Node can leave behind."""
    agent("gemini")
    (tmp_path / "gemini").write_text(f"#!{tmp_path}/node\n")
    with pytest.raises(ModelError, match="gemini"):
        ask("gemini")
