"""`trainer=ppo`: RLlib's PPO, with a policy for each agent and role, on the rules of a game."""
