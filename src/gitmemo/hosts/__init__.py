"""What differs between agent hosts: their events, the answers they take, their transcripts."""

from importlib import import_module

from gitmemo.hosts.host import Host

NAMES = ("claude", "opencode", "codex", "gemini", "cursor", "dsh")


def host_named(name: str) -> Host:
    host: Host = import_module(f"{__name__}.{name}").HOST
    return host
