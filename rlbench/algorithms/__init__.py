"""The learning rules, written to be read beside the slides. No config, files or metrics."""
