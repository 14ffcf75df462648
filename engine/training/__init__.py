"""The training loop, from the driver's rounds down to one batch of pairs."""
