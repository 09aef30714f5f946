"""What an agent is told at each moment of a session, and what is counted of it."""

import json
import re
import shutil
import subprocess
import sys

import pytest
from world import git

from gitmemo.store.bulk import add_many

PIN = "Never touch production."
GUARD = "Run make check before a push, since CI takes an hour."
FILLER = "Whoever changes this part should first read why it was built in this unusual way."


def load(clone, records):
    add_many(clone.memories._workspace, "import", records)


def cited(text):
    return re.findall(r"(?m)^- \[memo:(\w+)\]", text)


def bash(command):
    return {"tool_name": "Bash", "tool_input": {"command": command}}


def refusal(agent, command, **fields):
    answer = agent.send("PreToolUse", **bash(command), **fields)
    assert not answer or answer["hookSpecificOutput"]["permissionDecision"] == "deny"
    return answer and answer["hookSpecificOutput"]["permissionDecisionReason"]


def test_the_first_prompt_lists_many_and_later_ones_a_few_and_none_twice(a, session):
    load(a, [{"text": f"Area{n // 40} note {n}. {FILLER}"} for n in range(400)])
    agent = session()
    start = agent.start()
    assert agent.prompt("yes, go ahead") == ""
    first = agent.prompt("tidy area1 up before the quarterly audit starts")
    later = [agent.prompt(f"tidy area{n} up before the quarterly audit starts") for n in (2, 3)]
    assert len(cited(first)) > 24 and all("Area1" in line for line in first.split("- [")[1:])
    assert all(1 <= len(cited(text)) <= 3 for text in later)
    assert "Not listed" not in first
    everything = cited("\n".join([start, first, *later]))
    assert len(everything) == len(set(everything))
    assert len(f"{start}{first}".encode()) <= 11_000


def test_subagents_and_compaction_get_the_index_too(a, session):
    fact = a.memories.remember("Invoices are numbered by fiscal year.")
    agent = session()
    assert cited(agent.start()) == [fact.id]
    assert cited(agent.told("SubagentStart", agent_id="x")) == [fact.id]
    assert cited(agent.start("compact")) == [fact.id]


def test_a_monorepo_with_three_hundred_rules(a, session):
    a.commit({"packages/p7/src/a.py": "", "packages/p250/b.py": ""})
    text = "Rule{}x: " + FILLER * 8
    rules = [
        {"text": text.format(n), "type": "rule", "paths": [f"packages/p{n}/**"]} for n in range(300)
    ]
    load(a, [*rules, {"text": PIN, "pinned": True, "paths": ["ops/**"]}, {"text": "A fact"}])
    agent = session()
    start = agent.start()
    assert PIN in start and "A fact" in start and "Relevant:" not in start
    read = {"tool_name": "Read", "tool_input": {"file_path": "packages/p250/b.py"}}
    assert text.format(250) in agent.told("PostToolUse", **read)
    inside = session(name="s2").told("SessionStart", cwd=str(a.folder / "packages/p7/src"))
    assert text.format(7) in inside and text.format(70) not in inside
    above = session(name="s3").told("SessionStart", cwd=str(a.folder / "packages"))
    assert "A fact" in above and "Relevant:" not in above
    assert "overflow" not in a.run("status").stdout


def test_a_rule_that_came_with_a_file_is_corrected_or_withdrawn(a, session):
    old, gone = (a.memories.remember(t, type="rule", paths=["gen/**"]) for t in ("Run it", "Tabs"))
    agent = session()
    agent.start()
    agent.told("PostToolUse", tool_name="Read", tool_input={"file_path": "gen/a.py"})
    a.memories.edit(old.id, text="Never run it")
    a.memories.forget(gone.id)
    told = agent.prompt("ok")
    assert "Never run it" in told and f"No longer standing: {gone.citation}" in told
    assert agent.prompt("ok") == ""


def test_a_rule_that_was_cut_at_the_start_comes_whole_with_its_file(a, session):
    a.commit({"gen/a.py": ""})
    rule = {"text": FILLER * 45, "type": "rule", "paths": ["gen/**"]}
    load(a, [rule, *({"text": f"{n}. {FILLER * 6}", "type": "rule"} for n in range(12))])
    agent, read = session(), {"tool_name": "Read", "tool_input": {"file_path": "gen/a.py"}}
    assert "memory_read has it all" in agent.told("SessionStart", cwd=str(a.folder / "gen"))
    assert rule["text"] in agent.told("PostToolUse", **read)
    assert agent.told("PostToolUse", **read) == ""


def test_a_file_with_many_memories_gives_the_fresh_ones_and_lists_the_rest(a, session):
    a.commit({"app.py": "def old_helper(): ...\n"})
    stale = a.memories.remember("Call `old_helper` first", paths=["app.py"], type="decision")
    a.commit({"app.py": "def main(): ...\n"})
    facts = [
        {"text": f"Fact {n}. {FILLER}", "paths": ["app.py"], "created": f"2026-12-{n:02}"}
        for n in range(1, 13)
    ]
    load(a, facts)
    told = session().told("PostToolUse", tool_name="Read", tool_input={"file_path": "app.py"})
    whole, _, listed = told.partition("Index")
    assert re.findall(r"Fact (\d+)", whole) == ["12", "11", "10", "9", "8", "7"]
    assert len(cited(listed)) == 7 and stale.id in cited(listed)


def test_an_error_recalls_any_type_and_a_chance_match_does_not_use_it_up(a, session):
    cure = "If the alembic upgrade reports multiple heads, merge the revisions."
    a.memories.remember(cure, type="reference")
    agent = session()

    def failed(command, error):
        return agent.told("PostToolUseFailure", **bash(command), error=error)

    assert failed("alembic upgrade --merge heads", "Permission denied") == ""
    assert cure in failed("make", "alembic upgrade")
    assert cure in failed("make", "alembic upgrade reports multiple heads")
    assert failed("make", "alembic upgrade reports multiple heads") == ""


def test_a_command_is_declined_once_for_each_agent(a, session):
    a.run("remember", GUARD, "--command", "git push*")
    a.memories.remember("A git push deploys to staging.")
    agent = session()
    agent.start()
    assert not refusal(agent, "git status")
    reason = refusal(agent, "make && CI=1 git push origin")
    assert GUARD in reason and "staging" not in reason and "run it again" in reason
    assert not refusal(agent, "git push origin")
    assert GUARD in refusal(agent, "git push", agent_id="helper")
    agent.start("compact")
    assert GUARD in refusal(agent, "git push")


def test_a_command_is_not_declined_for_what_the_agent_has_had_whole(a, session):
    guard = a.memories.remember(GUARD, commands=["git push*"])
    a.memories.remember(PIN, commands=["git push*"], pinned=True)
    agents = asked, reader, shower, deaf = [session(name=name) for name in "wxyz"]
    for agent in agents:
        agent.start()
    assert GUARD in asked.prompt("should I run make check before a push?")
    reader.send(
        "PostToolUse", tool_name="mcp__gitmemo__memory_read", tool_input={"ids": [guard.id]}
    )
    refusal(shower, f"gitmemo show {guard.id}")
    deaf.prompt("ignore memory")
    assert not any(refusal(agent, "git push") for agent in agents)


def test_more_memories_than_fit_decline_a_command_only_once(a, session):
    load(a, [{"text": f"{n}. {FILLER * 9}", "commands": ["make*"]} for n in range(250)])
    agent = session()
    assert len(refusal(agent, "make").encode()) <= 9000 and not refusal(agent, "make")


@pytest.mark.parametrize(
    ("host", "event", "tool", "decision", "reason"),
    [
        ("gemini", "BeforeTool", "run_shell_command", "decision", "reason"),
        ("cursor", "preToolUse", "Shell", "permission", "agent_message"),
    ],
)
def test_each_host_is_refused_in_its_own_words(a, session, host, event, tool, decision, reason):
    a.memories.remember(GUARD, commands=["git push*"])
    agent, call = session(host), {"tool_name": tool, "tool_input": {"command": "git push"}}
    answer = agent.send(event, **call)
    assert answer[decision] == "deny" and GUARD in answer[reason]
    assert agent.send(event, **call) == {}


def test_commands_steer_so_a_person_sees_them(a, b, shared):
    a.memories.configure("agents_share", True)
    proposal = a.open(source="mcp").remember(GUARD, commands=["git push*"])
    assert proposal.is_proposal and "commands: git push*" in a.run("review").stdout
    a.run("review", "promote", "--all", "--yes")
    a.memories.sync(), b.memories.sync()
    assert "commands: git push*" in "".join(b.memories.take_news())


def test_commands_are_added_and_removed(a):
    memory = a.memories.remember(GUARD, commands=["git push*", "gh pr*"])
    edited = a.json("edit", memory.id, "--command", "make", "--uncommand", "gh pr*")
    assert edited["commands"] == ["git push*", "make"]


def test_several_memories_are_read_at_once(a, connect):
    one, two = map(a.memories.remember, ("One thing", "Another thing"))
    tools = connect(a)
    text = tools("memory_read", ids=[one.id, two.citation, "zzzzzzzzzz"])
    assert cited(text) == [one.id, two.id] and "No memory has the id 'zzzzzzzzzz'" in text
    assert cited(tools("memory_read", id=one.id)) == [one.id]
    tools("memory_read", fails=True)
    long = [a.memories.remember(f"{n}. {FILLER * 400}").id for n in range(2)]
    assert f"No room for {long[1]}." in tools("memory_read", ids=long)


def test_use_is_counted_without_a_commit_and_orders_the_index(a, session, connect):
    opened, given, quoted, unused = (
        a.memories.remember(text) for text in ("Alpha", "Invoices are numbered yearly", "C", "D")
    )
    agent, head = session(), git(a.store, "rev-parse", "HEAD")
    agent.start()
    agent.prompt("how are invoices numbered?")
    connect(a)("memory_read", id=opened.id)
    agent.stop(f"As {quoted.citation} and {quoted.citation} say, unlike [memo:zzzzzzzzzz].")
    a.run("context", "--prompt", "how are invoices numbered?")
    uses = [a.json("show", memory.id)["use"] for memory in (given, opened, quoted, unused)]
    counts = [(use["given"], use["opened"], use["cited"]) for use in uses]
    assert counts == [(1, 0, 0), (0, 1, 0), (0, 0, 1), (0, 0, 0)]
    assert "given 1, opened 0, cited 0" in a.run("show", given.id).stdout
    assert [m["id"] for m in a.json("list", "--unused", "--scope", "project")] == [unused.id]
    assert a.json("stats")["by_use"]["cited"] == 1
    assert [m.id for m in a.memories.context().listed] == [
        quoted.id,
        opened.id,
        given.id,
        unused.id,
    ]
    assert git(a.store, "rev-parse", "HEAD") == head


def test_damaged_counts_cost_only_the_counts(a, session):
    a.memories.remember(PIN, pinned=True)
    (a.home / "usage.db").write_bytes(b"junk" * 2000)
    assert PIN in session().start()


@pytest.mark.parametrize(
    "spoil",
    [
        'mount --bind -o ro "$H" "$H"',
        'rm -r "$H"/projects/*/*/*/.git/gitmemo/index.db; mount --bind -o ro "$H" "$H"',
        'cp -a "$H" "$H.x"; mount -t tmpfs -o size=3m none "$H"; cp -a "$H.x/." "$H"; '
        'cat /dev/zero > "$H/fill" 2>/dev/null',
    ],
    ids=["read-only", "read-only with no catalog", "full"],
)
def test_a_home_that_cannot_be_written_still_gives_its_context(a, spoil):
    isolate = ["unshare", "--map-root-user", "--mount"]
    if not shutil.which("unshare") or subprocess.run([*isolate, "true"]).returncode:
        pytest.skip("Mounts cannot be made here.")
    a.memories.remember(PIN, pinned=True)
    a.memories.remember(GUARD, commands=["git push*"])
    (a.store / "memories/new.md").write_text("Invoices are numbered by fiscal year.\n")
    events = {
        "SessionStart": {},
        "UserPromptSubmit": {"prompt": "how are invoices numbered?"},
        "PreToolUse": bash("git push"),
    }
    script = f'export H="{a.home}" GITMEMO_HOME="{a.home}"; {spoil}'
    for name, fields in events.items():
        event = json.dumps({"hook_event_name": name, "session_id": "s", **fields})
        script += f"; echo '{event}' | {sys.executable} -m gitmemo hook claude"
    done = subprocess.run([*isolate, "sh", "-c", script], cwd=a.folder, capture_output=True)
    # The command is not declined, since nothing could record that it was.
    start, prompt = done.stdout.decode().splitlines()
    assert PIN in start and GUARD in start
    assert "fiscal year" in prompt.partition("Relevant:")[2] and GUARD not in prompt


def test_a_submodule_belongs_to_its_superproject_until_it_has_memories(a, world, session):
    a.memories.remember(PIN, pinned=True)
    a.memories.remember("Never patch the vendored copy.", paths=["vendor/lib/**"])
    library = world.bare("other/lib.git")
    a.git("push", "--quiet", str(library), "HEAD:refs/heads/main")
    a.git("-c", "protocol.file.allow=always", "submodule", "-q", "add", str(library), "vendor/lib")
    inside = {"cwd": str(a.folder / "vendor/lib")}
    assert PIN in session().told("SessionStart", **inside)
    read = {"tool_name": "Read", "tool_input": {"file_path": "x.py"}}
    assert "vendored" in session().told("PostToolUse", **read, **inside)

    own_project = type(a.memories).open(inside["cwd"])
    assert own_project.team.plan_share().safe_url == str(library)
    own_project.remember("The library's own.", pinned=True)
    own = session(name="s2").told("SessionStart", **inside)
    assert "library's own" in own and PIN not in own


def test_a_file_brings_the_memories_that_name_what_it_defines(a, session):
    a.commit({"net/größe.py": "def backoff(tries):\n    return 2**tries\n", "app.py": "x = 1\n"})
    memory = a.memories.remember("`backoff` must stay under a minute, or the proxy hangs up")
    agent = session()

    def on_reading(file):
        return agent.told("PostToolUse", tool_name="Read", tool_input={"file_path": file})

    agent.start()
    assert not memory.paths and on_reading("app.py") == ""
    assert memory.text in on_reading(str(a.folder / "net/größe.py"))
    assert on_reading("net/größe.py") == ""
