"""The `gitmemo` command finds a subcommand and parses its arguments."""

from importlib import import_module

import click

from gitmemo import __version__
from gitmemo.cli.app import App

SECTIONS = {
    "Set up": ("init", "install", "uninstall", "status", "config", "scope", "projects"),
    "Write": ("remember", "edit", "pin", "unpin", "forget", "restore", "undo"),
    "Read": ("search", "list", "context", "show", "tour", "stats"),
    "Audit": ("log", "path", "git"),
    "Team": (
        "share",
        "sync",
        "pull",
        "push",
        "conflicts",
        "resolve",
        "review",
        "withdraw",
        "purge",
    ),
    "Upkeep": ("dream", "verify", "index", "import", "export", "bridge"),
    "Serve": ("hook", "mcp", "ui"),
}
# A module is imported only when one of its commands runs.
_COMMANDS_BY_MODULE = {
    "setup": ("init", "status", "config", "scope", "projects"),
    "install": ("install", "uninstall"),
    "write": (*SECTIONS["Write"], "purge"),
    "read": SECTIONS["Read"],
    "log": ("log",),
    "upkeep": ("path", "git", "index", "merge-driver", "repack"),
    "verify": ("verify",),
    "team": ("share", "sync", "pull", "push", "conflicts", "resolve", "withdraw"),
    "review": ("review",),
    "dream": ("dream",),
    "exchange": ("import", "export", "bridge"),
    "serve": SECTIONS["Serve"],
}
_MODULES = {name: module for module, names in _COMMANDS_BY_MODULE.items() for name in names}
_CRASHED, _INTERRUPTED = 3, 130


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


def run_command(app: App, arguments: list[str]) -> int:
    try:
        return app.run(lambda: gitmemo.main(arguments, "gitmemo", obj=app, standalone_mode=False))
    except click.ClickException as error:
        error.show()
        return error.exit_code
    except (click.Abort, KeyboardInterrupt):
        click.echo(err=True)  # The cursor may still be on a question's line.
        return _INTERRUPTED
    except SystemExit as ending:  # click raises it after shell completion, or a broken pipe.
        return int(ending.code or 0)
    except Exception as error:
        from gitmemo import report_crash

        app.fail(report_crash(error))
        return _CRASHED
