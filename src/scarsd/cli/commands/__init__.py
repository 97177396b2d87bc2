"""One file for each command. Each parses its arguments, calls `api` and prints."""
