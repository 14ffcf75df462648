# Iterated learning with communication (Carlsson, Dubhashi and Regier 2024).
# Each run is a chain of single pairs. docs/mechanisms.md says where it departs from their code.
population: 1
seeds: 10
rounds: 20000  # 20 generations
log_every: 1000
snapshot_every: 1000

game:
  name: color
  words: 6
  batch: 50
  hidden: 25
  activation: sigmoid
  embedding: true
  standardise: false
  perception_noise: 0
  signal: sampled
  objective: reward
  baseline: true

optimizer:
  learning_rate: 0.005
  half_life: null

society:
  lifetimes: generations
  founders_play: false  # an untrained speaker names the first set
  transmission: sampled
  bottleneck: 300
  phases:
    - {activity: imitate, steps: 1000, batch: 12, fresh_optimizer: true}
    - {activity: play, steps: 1000, learners: listener, fresh_optimizer: true}
  lifespan: 1000  # the third phase: both learn, in ordinary rounds
