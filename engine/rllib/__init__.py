"""RLlib adapters: a Learner for the engine's own losses, an environment, and stock PPO."""
