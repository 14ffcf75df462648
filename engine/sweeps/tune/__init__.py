"""What ties a sweep to Ray Tune. A grid or random search in this process imports none of it."""
