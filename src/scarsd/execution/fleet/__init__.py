"""Running workers and test suites on other machines, through Temporal and a git remote."""
