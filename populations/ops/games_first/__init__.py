"""Layers as `torch.nn` lays them out, for many pairs: `[pairs, games, features]`."""
