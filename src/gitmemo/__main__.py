"""The entry point. It lets a running server answer if one can, and otherwise runs the command."""

import io
import os
import sys

from gitmemo.cli import client

_SERVERS = ("mcp", "ui")
_WRITING_COMMANDS = ("remember", "edit", "pin", "unpin", "forget", "restore")


def main() -> int:
    _use_utf8()
    arguments = sys.argv[1:]
    status = client.ask_server(arguments)
    if status is None:
        status = _run_here(arguments)
    if arguments and arguments[0] in _SERVERS:
        return status
    try:
        sys.stdout.flush()
    finally:  # It may be closed, or missing.
        os._exit(status)  # Unloading modules would add a tenth to the time.


def _use_utf8() -> None:
    for stream in (sys.stdin, sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            errors = "surrogateescape" if stream is sys.stdin else "replace"
            stream.reconfigure(encoding="utf-8", errors=errors)


def _run_here(arguments: list[str]) -> int:
    import gc

    # numpy's idle threads would spin after each product, and take the cores from the rest.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")  # noqa: TID251
    command = arguments[0] if arguments else ""
    if command not in _SERVERS:
        gc.set_threshold(500_000)  # Most commands end before the first collection.
    from gitmemo.cli.terminal import Terminal

    if command == "hook" and len(arguments) == 2 and not arguments[1].startswith("-"):
        from gitmemo.cli.hook import run_hook  # Importing click would double a hook's time.

        return run_hook(arguments[1], Terminal())
    from gitmemo.cli.app import App

    app = App(Terminal())
    if command in client.READING_COMMANDS:
        app.prepare_to_read()
    elif command in _WRITING_COMMANDS and not any(map(_is_standard_input, arguments)):
        app.prepare_to_write()
    from gitmemo.cli.main import run_command

    return run_command(app, arguments)


def _is_standard_input(argument: str) -> bool:
    """A text from there may be slow to come, and the store may change meanwhile."""
    return argument in ("-", "--text=-")


if __name__ == "__main__":
    sys.exit(main())
