"""Tells whether a user's function makes a built-in method's updates, and if not, why."""
