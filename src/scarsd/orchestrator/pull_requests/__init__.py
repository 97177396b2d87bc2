"""Opens a ticket's pull request and follows what comes back on it."""
