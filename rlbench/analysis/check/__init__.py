"""Whether a rerun agrees with stored results."""
