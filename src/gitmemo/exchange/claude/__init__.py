"""Claude Code's own memory folder, and the bridge that keeps it in step with gitmemo."""
