"""Codes with uncorrelated units: the experiments of the thesis's chapter 5."""
