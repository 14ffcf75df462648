"""Languages as tables: measuring one that was made anywhere, and writing out a run's."""
