"""This package holds what differs between hosts: events, answers, transcripts and settings."""

from collections.abc import Mapping
from importlib import import_module
from typing import Any

from gitmemo.hosts.host import Host

HOST_NAMES = ("claude", "opencode", "codex", "gemini", "cursor", "dsh")


def host_named(name: str) -> Host:
    host: Host = import_module(f"{__name__}.{name}").HOST
    return host


def sender_of(payload: Mapping[str, Any], hook_name: str) -> Host:
    """Return the host that sent an event. Cursor also runs the hooks made for Claude Code."""
    return host_named("cursor" if "cursor_version" in payload else hook_name)
