"""What a change touches: tests, code, or the settings that check it."""
