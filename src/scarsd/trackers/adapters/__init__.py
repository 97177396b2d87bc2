"""The HTTP requests of each tracker and forge."""
