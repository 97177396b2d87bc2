"""Measures critics on changes that are known to be honest or defective."""
