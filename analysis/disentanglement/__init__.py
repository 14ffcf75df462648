"""The report of a disentanglement experiment."""
