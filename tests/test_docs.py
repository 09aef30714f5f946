import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import click
import pytest
from world import refuse_pushes

from gitmemo.cli.main import gitmemo

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]
CLIENT = "class Client:\n    def send(self, request):\n        return post(request, retries=3)\n"


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", page.read_text("utf-8"))


def test_the_generated_pages_are_current():
    for path, text in runpy.run_path(str(ROOT / "docs/generate.py"))["pages"]():
        assert path.read_text("utf-8") == text, "Run `make format`."


def test_every_command_has_an_example_and_json():
    context = click.Context(gitmemo)
    for name in gitmemo.list_commands(context):
        command = gitmemo.get_command(context, name)
        assert "Example" in command.help, name
        assert any("--json" in parameter.opts for parameter in command.params), name


def prose(page):
    return re.sub(r"(?ms)^ *```.*?^ *```", "", page.read_text("utf-8"))


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def typed_lines(text):
    """Yield each line that the text has the reader type, in order."""
    for language, block in re.findall(r"(?ms)^```(sh|console)\n(.*?)^```", text):
        for line in block.splitlines():
            if language == "sh" or line.startswith("$ "):
                yield line.removeprefix("$ ")


def follow(guide, heading, clone, ids=()):
    """Type one section of a guide, with real ids for the guide's. Return what it printed."""
    text = (ROOT / "docs/guides" / guide).read_text("utf-8")
    section = text.split(f"\n## {heading}\n")[1].split("\n## ")[0]
    lines = [line for line in typed_lines(section) if not line.startswith(("pipx", "gitmemo ui"))]
    script = re.sub(r"gitmemo (init|share|withdraw)", r"\g<0> --yes", "\n".join(lines))
    for shown, real in dict(ids).items():
        script = script.replace(shown, real)
    script = script.replace("git@example.com:", f"{clone.folder.parent}/server/")
    done = subprocess.run(
        ["/bin/sh", "-ec", script],
        cwd=clone.folder,
        env=os.environ | {"GITMEMO_HOME": str(clone.home)},
        input="",
        capture_output=True,
        encoding="utf-8",
    )
    assert done.returncode == 0, done.stderr
    return done.stdout + done.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_a_file_and_its_heading(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"


def test_the_readme_links_to_every_page():
    readme = prose(ROOT / "README.md")
    for page in ROOT.glob("docs/**/*.md"):
        assert f"]({page.relative_to(ROOT).as_posix()})" in readme


@pytest.mark.posix
def test_the_guide_for_one_person(a, programs):
    a.commit({"AGENTS.md": "Run make check before each commit.\n", "src/net.py": CLIENT})
    follow("alone.md", "Install", a)
    assert "Added 1 memory" in follow("alone.md", "Bring in your instruction files", a)
    assert "now wired for this user" in follow("alone.md", "Wire an agent", a)
    assert "Relevant:" in follow("alone.md", "Save and find memories", a)
    saved = a.open(source="mcp").remember("Tests need Docker")
    assert "(by an agent)" in follow(
        "alone.md", "Check what the agent saved", a, {"6nro": saved.id}
    )
    a.commit({"src/net.py": CLIENT.replace("3", "5")})
    ids = {"6eug": a.memories.search("retries")[0].memory.id}
    assert "`Client.send` changed" in follow("alone.md", "When the code changes", a, ids)
    follow("alone.md", "Leave", a)
    assert "retries five times" in (a.folder / "backup.jsonl").read_text("utf-8")


@pytest.mark.posix
def test_the_guide_for_a_team(a, world, programs):
    a.memories.remember("All times are stored in UTC", pinned=True)
    follow("team.md", "Share", a)
    b = world.clone("bob")
    assert "stored in UTC" in follow("team.md", "Join", b)
    ids = {"rwbx": b.open(source="mcp").remember("Staging needs the VPN").id}
    assert "Promoted" in follow("team.md", "Review what your agent proposes", b, ids)
    b.memories.remember("Never deploy on a Friday", pinned=True)
    for clone, database in ((b, "PostgreSQL 17"), (a, "MySQL 8")):
        disputed = clone.memories.remember(f"Auth runs on {database}", key="auth.database")
        clone.memories.sync()
    assert "Changes to standing memories (1)" in follow("team.md", "Catch up", a)
    assert "Kept:" in follow("team.md", "Settle a dispute", a, {"ja4r": disputed.id})
    assert "Stopped." in follow("team.md", "Stop sharing", a)


@pytest.mark.posix
def test_the_guide_for_a_company(a, world, programs):
    world.bare("acme/memory.git")
    a.share()
    assert "gitmemo-org" in follow("company.md", "Give every project the same rules", a)
    assert "wired for this project" in follow("company.md", "Wire agents for everyone", a)
    refuse_pushes(world.remote, "refs/heads/gitmemo", "GH006: Protected branch update failed")
    output = follow("company.md", "Review changes by pull request", a)
    assert "Waiting for review" in output and "Withdrew 1 change" in output
    assert "Stopped." in follow("company.md", "Take a project out", a)


@pytest.mark.posix
def test_the_guide_for_ci(a, world):
    a.commit({"src/net.py": CLIENT})
    a.memories.remember("`Client.send` retries three times")
    a.share(), a.push_code()
    job = world.clone("job")
    job.commit({"src/net.py": CLIENT.replace("3", "5")})
    output = follow("ci.md", "Flag the memories that a pull request touches", job)
    assert "touches 1 memory" in output
    follow("ci.md", "Give the memories to a job", job)
    assert "retries three times" in (job.folder / "memories.txt").read_text("utf-8")


@pytest.mark.posix
def test_the_readmes_commands_run(a, world):
    lines = [line for block in blocks(ROOT / "README.md", "sh") for line in block.splitlines()]
    commands = [line for line in lines if line.startswith("gitmemo ") and " ui" not in line]
    script = "\n".join(commands).replace("gitmemo share", "gitmemo share --yes")
    done = subprocess.run(["sh", "-ec", script], cwd=a.folder, input=b"", capture_output=True)
    assert done.returncode == 0, done.stderr
    assert b"PostgreSQL" in done.stdout and len(commands) > 5


def test_the_python_example_runs(a):
    (example,) = blocks(ROOT / "docs/python.md", "python")
    output = subprocess.check_output([sys.executable, "-c", example], cwd=a.folder, text=True)
    assert "1 pin: Use PostgreSQL 16 for auth" in output


def test_the_demo_runs():
    output = subprocess.check_output([sys.executable, ROOT / "docs/demo.py"], encoding="utf-8")
    assert "Every claim above was checked" in output
