"""Commands that run, analyse and draw in turn: an experiment, a report and a check."""
