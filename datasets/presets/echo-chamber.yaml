# Present-day Americans who mostly follow their own party, on a feed ranked by engagement.
# The gains are assumptions, not estimates.
simulator:
  steps: 30
  time_unit: week
model:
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
  claim:  # Level 0: there is no real series that it is meant to match.
    mechanisms:
      personas: Identity and background pull opinions toward what people like oneself say.
      network: People mostly keep company with their own party.
      ranker: Attention goes to what others have already attended to.
      choice: People now and then reconsider, under the pull of what they have lately heard.
  priors:
    model.persona_gain: {family: Normal, mu: 0, sigma: 0.5}
    model.peer_gain: {family: HalfNormal, sigma: 0.5}
    model.drift: {family: Normal, mu: 0, sigma: 1}
    model.openness: {family: LogNormal, mu: -2.5, sigma: 0.8}
