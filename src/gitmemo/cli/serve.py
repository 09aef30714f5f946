"""hook and mcp."""

import click

from gitmemo.cli.app import App, command


@command("hook")
@click.argument("name")
def hook(app: App, name: str) -> int:
    """Answer a hook of an agent or of git. It always exits 0.

    NAME is an agent whose event is on standard input (claude, opencode, codex, gemini, cursor,
    dsh), a git hook (post-checkout, post-merge, pre-push), or pre-session, which pulls for at
    most two seconds and prints the context for any agent.

    \b
    Example:
      gitmemo hook pre-session && your-agent
    """
    from gitmemo.agents.hook import run_hook

    return run_hook([name, *["--json"] * app.wants_json])


@command("mcp")
def mcp(app: App) -> None:
    """Serve the memory tools to an agent, over standard input and output.

    \b
    Example:
      claude mcp add gitmemo -- gitmemo mcp
    """
    from gitmemo.mcp.server import serve

    serve()
