"""Running the test suite or a team's stage on one tree."""
