"""DeepSeek Harness, which runs hooks written for Claude Code."""

from collections.abc import Mapping
from typing import Any

from gitmemo.hosts.host import Event, Host


class Dsh(Host):
    name = "dsh"
    reports_compaction = False
    shows_notices = False

    def read(self, payload: Mapping[str, Any]) -> Event:
        """Its log is compressed, in a format of its own, so capture goes by the events."""
        return super().read(payload)._replace(transcript="")


HOST = Dsh()
