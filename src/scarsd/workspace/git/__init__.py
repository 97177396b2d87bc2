"""The user's repository, and the checkouts that scarsd makes of it."""
