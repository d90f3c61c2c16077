"""DQN for a stack of independent seeds. Start at learning.py.

The first axis of every array and tensor here is the seed.
"""
