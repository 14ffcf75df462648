"""The version of what emcomm stores: configs, tables and checkpoints."""

FORMAT_VERSION = 2
"""Format 1 is that of releases 0.1 and 0.2."""
