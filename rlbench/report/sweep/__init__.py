"""The figures of any sweep, laid out from what was swept."""
