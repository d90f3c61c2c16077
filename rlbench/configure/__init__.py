"""From overrides and config files to validated settings."""
