"""Runs a worker, a suite or a stage, on this machine or on a fleet."""
