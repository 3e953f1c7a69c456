# For forecasting a survey. Cohorts replace each other and parties sort, where the history has tables that show how.
# The priors for both, and the rest of the movement, are learned from the catalogue.
simulator:
  steps: 50
  start: 1974
model:
  mind: coded
  peer_gain: 0.05
  openness: 0.5
  anchor: 0  # Only shares are fitted. Lasting dispositions would add a small society's luck to them.
environment:
  homophily: 0.6
  ranker: engagement
scenario:
  agents: 600
  topic: ideology
  period: 1974-1980
evaluation:
  learned: true
  bank: 32
  claim:
    target: Each party's shares of each answer in later survey waves, scored by CRPS against assuming no change.
    mechanisms:
      personas: People keep the outlook of their birth cohort, and come to side with their party's ideology.
      network: People mostly keep company with their own party.
      ranker: Attention goes to what others have already attended to.
      choice: People now and then reconsider, under the pull of what they have lately heard.
  priors:
    model.peer_gain: {family: HalfNormal, sigma: 0.05}  # Assumed: survey trends cannot show it.
