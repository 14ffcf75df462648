"""Color languages, of agents and of people: their efficiency and their likeness."""
