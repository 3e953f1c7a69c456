"""A stand-in for the simulator, learned from a bank of its runs."""
