"""The `gitmemo` command: finding a subcommand and parsing its arguments."""

from importlib import import_module

import click

from gitmemo import __version__
from gitmemo.cli.app import App
from gitmemo.cli.running import INTERRUPTED

# Each command's module, which is imported only when the command runs.
SECTIONS = {
    "Set up": {
        "init": "init",
        "install": "install",
        "uninstall": "install",
        "status": "status",
        "config": "config",
        "scope": "config",
        "projects": "projects",
    },
    "Write": {
        "remember": "remember",
        "edit": "edit",
        **dict.fromkeys(("pin", "unpin", "forget", "restore", "undo"), "curate"),
    },
    "Read": {
        **dict.fromkeys(("search", "list", "context"), "recall"),
        "show": "audit",
        **dict.fromkeys(("tour", "stats"), "overview"),
    },
    "Audit": dict.fromkeys(("log", "path", "git"), "audit"),
    "Team": {
        **dict.fromkeys(("share", "sync", "pull", "push"), "team"),
        **dict.fromkeys(("conflicts", "resolve"), "disputes"),
        "review": "review",
        "purge": "purge",
    },
    "Upkeep": {
        "dream": "dream",
        "verify": "verify",
        "index": "index",
        **dict.fromkeys(("import", "export"), "exchange"),
        "bridge": "bridge",
    },
    "Serve": {"hook": "serve", "mcp": "serve", "ui": "ui"},
}
_FOR_PROGRAMS = {"merge-driver": "merge_driver", "repack": "repack"}
_MODULES = {name: module for s in (*SECTIONS.values(), _FOR_PROGRAMS) for name, module in s.items()}


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [name for section in SECTIONS.values() for name in section]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            return None
        members = vars(import_module(f"gitmemo.cli.{_MODULES[cmd_name]}")).values()
        return next(m for m in members if isinstance(m, click.Command) and m.name == cmd_name)

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in _MODULES and not ctx.resilient_parsing:
            raise click.NoSuchCommand(args[0], possibilities=self.list_commands(ctx), ctx=ctx)
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, names in SECTIONS.items():
            commands = filter(None, (self.get_command(ctx, name) for name in names))
            with formatter.section(title):
                formatter.write_dl([(f"{c.name:9}", c.get_short_help_str(70)) for c in commands])


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, message="gitmemo %(version)s")
def gitmemo() -> None:
    """Long-term memory for coding agents, kept in git and shared by a team.

    Start with `gitmemo init` in a code checkout.
    """


def parse_and_run(app: App, arguments: list[str]) -> int:
    try:
        return gitmemo.main(arguments, "gitmemo", obj=app, standalone_mode=False) or 0
    except click.ClickException as error:
        error.show()
        return error.exit_code
    except click.Abort:
        click.echo(err=True)  # The cursor is still on the question's line.
        return INTERRUPTED
    except SystemExit as ending:  # After shell completion, or a broken pipe.
        return int(ending.code or 0)
