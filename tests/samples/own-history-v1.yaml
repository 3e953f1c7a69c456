format_version: 1
simulator: {seed: 1, steps: 30, replicates: 1, workers: 1, start: 0.0, step_length: 1.0,
  time_unit: week, order: simultaneous, record: everything}
model:
  mind: coded
  language: smollm2-360m
  persona_gain: 0.3
  peer_gain: 1.0
  out_group_gain: null
  drift: 0.0
  openness: 0.3
  anchor: 0.7
  shuffle_leans: null
  pool: 28
  drafts: 2
  frame: {feed: 'Posts I liked:

      {posts}


      ', speaker: 'As {persona}, I wrote: "', member: 'a {group} voter', author: 'I
      am {persona}.

      ', writer: 'Opinion: {claim}.

      A short tweet that argues for this opinion: "'}
  hears: feed
  options: {}
environment:
  world: feed
  network: blocks
  graph: null
  follows: 8
  homophily: 0.8
  shortcuts: 0.1
  ranker: engagement
  ranker_options: {}
  feed_size: 3
  candidates: 10
  recommended: 3
  post_lifetime: 3.0
  memory: 1
  posting: 0.3
  visiting: 0.5
  liking: 0.6
  reposting: 0.3
  replying: 0.1
  following: 0.05
  unfollowing: 0.05
  social_proof: 0.5
  learning: 0.2
  silence: 0.5
scenario:
  agents: 300
  topic:
    question: More trams?
    labels: ['1', '2', '3']
    first_code: 1
    pairs: []
    claims: []
    middle: []
    history:
      name: history
      labels: ['1', '2', '3']
      first_code: 1
      waves:
      - - 2020.0
        - A
        - 200.0
        - 200.0
        - [0.7000000000000001, 0.20000000000000004, 0.10000000000000002]
      - - 2020.0
        - B
        - 200.0
        - 200.0
        - [0.1, 0.2, 0.7]
      - - 2022.0
        - A
        - 200.0
        - 200.0
        - [0.7000000000000001, 0.20000000000000004, 0.10000000000000002]
      - - 2022.0
        - B
        - 200.0
        - 200.0
        - [0.1, 0.2, 0.7]
    language: en
  wave: null
  groups: {}
  population: us-adults
  period: 2014-2018
  persona: a {age}-year-old {group} {sex} with {education}
  personas: []
  switching: 0.0
  sorting: 2.0
  replacement: 0.0
  cohort_drift: 0.0
  cohort_gain: 0.0
  cues: {}
  interventions: []
evaluation:
  claim:
    target: ''
    mechanisms: {personas: Identity and background pull opinions toward what people
        like oneself say., network: People mostly keep company with their own party.,
      ranker: Attention goes to what others have already attended to., choice: 'People
        now and then reconsider, under the pull of what they have lately heard.'}
    evidence: {}
  probes: {}
  priors:
    model.drift: {family: Normal, mu: 0.0, sigma: 1.0}
    model.openness: {family: LogNormal, mu: -2.5, sigma: 0.8}
    model.peer_gain: {family: HalfNormal, sigma: 0.5}
    model.persona_gain: {family: Normal, mu: 0.0, sigma: 0.5}
  bank: 256
  draws: 1000
  discrepancy: 0.2
  narratives: 6
  embedder: Xenova/all-MiniLM-L6-v2
