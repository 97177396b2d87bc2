"""One function for each use case. Nothing here prints."""
