"""The steps that the driver takes, and what they share."""
