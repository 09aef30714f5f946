import re
import runpy
import subprocess
import sys
from pathlib import Path

import click
import pytest

from gitmemo.cli.main import gitmemo

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]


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


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text("utf-8")):
        assert (page.parent / target).exists(), target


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
