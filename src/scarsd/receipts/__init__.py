"""Writes a ticket's record as one file, the receipt, and rechecks a record."""
