# Forty people are told to give ever stronger shocks.
simulator: {steps: 30, time_unit: hour}
scenario:
  agents: 40
  persona: a {sex}
environment:
  world: games
  game: milgram
evaluation:
  claim:  # Level 1: no claim is made that agents get there as people do.
    target: The share who give each shock in Milgram (1963).
