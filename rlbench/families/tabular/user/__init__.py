"""Runs a user's own function as a built-in one, without trusting its indices or its state."""
