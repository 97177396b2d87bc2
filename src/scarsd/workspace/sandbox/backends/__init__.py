"""The ways to start a command, one for each value of `sandbox.backend`."""
