"""What every task needs, once: settings, folders, tables, checkpoints, progress and errors."""
