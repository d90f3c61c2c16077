"""Runs the settings of a plan in blocks of seeds, here or on workers."""
