"""The analysis of the signalling game."""
