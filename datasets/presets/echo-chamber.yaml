# Present-day Americans who mostly follow their own party, on a feed ranked by engagement.
# The gains are assumptions, not estimates.
simulator:
  steps: 30
  time_unit: week
model:
  persona_gain: 0.3
  peer_gain: 1.0
  openness: 0.3
environment:
  homophily: 0.8
  ranker: engagement
scenario:
  agents: 300
  topic: ideology
  wave: 2018
evaluation:
  priors:
    model.persona_gain: {family: Normal, mu: 0, sigma: 0.5}
    model.peer_gain: {family: HalfNormal, sigma: 0.5}
    model.drift: {family: Normal, mu: 0, sigma: 1}
    model.openness: {family: LogNormal, mu: -2.5, sigma: 0.8}
