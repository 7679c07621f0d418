"""`dqn`: the agent of Playing Atari with Deep Reinforcement Learning (2013)."""
