"""Writes the pages that come from the code: the commands, the settings and the local state."""

import re
from pathlib import Path

import click

from gitmemo.cli.main import SECTIONS, gitmemo
from gitmemo.settings import SETTINGS
from gitmemo.state import REGISTRY

DOCS = Path(__file__).parent


def command_reference():
    root = click.Context(
        gitmemo, info_name="gitmemo", terminal_width=96, **gitmemo.context_settings
    )
    parts = []
    for section, names in SECTIONS.items():
        parts.append(f"## {section}")
        for name in names:
            command = gitmemo.get_command(root, name)
            text = command.get_help(click.Context(command, root, info_name=name))
            parts.append(f"### {name}\n\n```\n{text}\n```")
    return "\n\n".join(parts)


def settings_table():
    rows = ["| Name | Default | Meaning |", "|---|---|---|"]
    for name, (default, meaning, choices) in SETTINGS.items():
        shown = str(default).lower() if isinstance(default, bool) else str(default)
        one_of = f" One of {', '.join(choices)}." if choices else ""
        rows.append(f"| `{name}` | {shown and f'`{shown}`'} | {meaning}{one_of} |")
    return "\n".join(rows)


def state_table():
    rows = ["| File | Is | May hold text | Can be rebuilt |", "|---|---|---|---|"]
    for file in REGISTRY:
        path = file.pattern.format(home="HOME", git="STORE/.git", project="PROJECT")
        marks = ("yes" if mark else "no" for mark in (file.holds_text, file.rebuildable))
        rows.append(f"| `{path}` | {file.purpose} | {' | '.join(marks)} |")
    return "\n".join(rows)


def pages():
    """Each page, as it should read."""
    contents = {
        "commands.md": command_reference,
        "configuration.md": settings_table,
        "state.md": state_table,
    }
    for name, content in contents.items():
        before, _, after = re.split(
            r"(?s)(?<=<!-- generated -->\n)(.*)(?=<!-- end -->)", (DOCS / name).read_text("utf-8")
        )
        yield DOCS / name, f"{before}{content()}\n{after}"


if __name__ == "__main__":
    for path, text in pages():
        path.write_text(text, "utf-8")
