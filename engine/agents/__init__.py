"""Trained agents: loading them, starting other runs from them, and testing them."""
