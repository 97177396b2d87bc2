"""The files in the state folder."""
