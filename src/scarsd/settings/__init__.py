"""Finds, checks and completes the settings."""
