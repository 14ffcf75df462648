"""Games, stacked agents and societies. Tensors in, tensors out: no files, no Ray."""
