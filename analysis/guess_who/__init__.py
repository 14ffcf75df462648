"""What the questions of a Guess Who language mean."""
