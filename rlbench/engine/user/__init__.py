"""Loads a user's function, reads its arguments, and runs fresh copies of it."""
