"""The analysis that every game has."""
