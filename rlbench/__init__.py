"""Benchmarks of model-free reinforcement learning, each estimate beside the exact truth."""
