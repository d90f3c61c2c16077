"""Commands that run, analyse and draw in turn: an experiment, report, check and verify."""
