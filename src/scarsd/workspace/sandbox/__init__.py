"""Running commands in a checkout, kept away from the rest of the machine."""
