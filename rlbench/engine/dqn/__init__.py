"""Runs DQN on a problem for a stack of seeds, and evaluates it."""
