"""RLlib: a Learner for the game's own losses, PPO for populations, and games as environments."""
