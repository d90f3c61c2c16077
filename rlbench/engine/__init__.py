"""The machinery that runs an algorithm on a problem for a block of seeds, and measures it."""
