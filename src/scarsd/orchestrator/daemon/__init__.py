"""`scarsd serve`: drives every ticket that has work to do."""
