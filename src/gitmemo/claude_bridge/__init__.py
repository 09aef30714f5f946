"""The bridge keeps Claude Code's own memory folder in step with gitmemo."""
