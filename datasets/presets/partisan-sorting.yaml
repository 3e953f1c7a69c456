# Parties drifting apart over decades, made for calibration: a history supplies the groups,
# the scale, the starting opinions and the calendar.
simulator:
  steps: 50
  start: 1974
model:
  peer_gain: 0.5
  openness: 0.08
environment:
  homophily: 0.6
  ranker: engagement
scenario:
  agents: 600
  topic: ideology
  period: 1974-1980
evaluation:
  claim:  # Level 2: the mechanisms are intended, and none has evidence of its own.
    target: Each party's shares of each answer in later survey waves, scored by CRPS against assuming no change.
    mechanisms:
      personas: Identity and background pull opinions toward what people like oneself say.
      network: People mostly keep company with their own party.
      ranker: Attention goes to what others have already attended to.
      choice: People now and then reconsider, under the pull of what they have lately heard.
  priors:
    model.persona_gain: {family: Normal, mu: 0, sigma: 0.5}
    model.peer_gain: {family: HalfNormal, sigma: 0.5}
    model.drift: {family: Normal, mu: 0, sigma: 1}
    model.openness: {family: LogNormal, mu: -3, sigma: 0.8}
