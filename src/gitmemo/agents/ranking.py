from gitmemo.agents.server.client import use_server

__all__ = ["use_server"]
