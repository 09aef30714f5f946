"""A command or hook meets its caller through a Terminal, so the same code can run in a server."""

import os
import sys
from collections.abc import Mapping

from gitmemo import Cache, Memories
from gitmemo.cli import client


class Terminal:
    """This Terminal is the process's own. listener.py has the one that stands for a client's."""

    def __init__(self) -> None:
        self.folder = "."
        self.variables: Mapping[str, str] = os.environ
        self.cache: Cache | None = None
        self.input_is_tty, self.output_is_tty, self.errors_are_tty = client.terminals()

    def open(self, source: str, folder: str = "", session: str | None = None) -> Memories:
        path = os.path.join(self.folder, folder)
        return Memories.open(path, source=source, session=session, cache=self.cache)

    def read(self, limit: int = -1) -> bytes:
        return sys.stdin.buffer.read(limit) if sys.stdin else b""

    def write(self, text: str) -> None:
        print(text, end="", flush=True)

    def deliver(self, text: str) -> None:
        """Write to standard output, and return only once the caller has the text."""
        self.write(text)

    def write_error(self, text: str) -> None:
        print(text, end="", file=sys.stderr, flush=True)

    def page(self, text: str) -> None:
        client.page(text)

    def insist_on_own_process(self) -> None:
        """Make sure that what follows does not run in a server."""
