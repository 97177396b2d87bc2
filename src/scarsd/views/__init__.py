"""Turns a ticket into data or text. Nothing here prints."""
