"""Hands each logged round's metrics to the user's callbacks and to trackers."""
