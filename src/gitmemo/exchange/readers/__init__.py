"""One reader a format. Each turns a file into records and touches no store."""
