"""The signalling game: objects, messages of several symbols, and recurrent agents."""
