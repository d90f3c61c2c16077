"""Which is better? Tunes on one set of seeds, and judges the winners on another."""
