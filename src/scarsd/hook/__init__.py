"""The stop hook: it sends a coding agent back when the change of its turn is not proven."""
