"""Recurrent networks that read or speak a whole message in one operation."""
