"""From overrides to settings, to blocks of seeds, to tables on disk."""
