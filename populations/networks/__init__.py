"""Reads a user's social network, as the field's tools write it."""
