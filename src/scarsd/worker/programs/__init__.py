"""Has a coding agent's own program ask the model, with scarsd's tools and none of its own."""
