"""The color game of Papers I and II, on the 330 Munsell chips of the World Color Survey."""
