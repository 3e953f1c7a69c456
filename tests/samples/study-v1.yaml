format_version: 1
simulator: {seed: 1, steps: 3, replicates: 1, workers: 1, start: 0.0, step_length: 1.0,
  time_unit: week, order: simultaneous, record: everything}
model:
  mind: distilled
  language: smollm2-135m
  persona_gain: 0.3
  peer_gain: 1.0
  out_group_gain: null
  drift: 0.0
  openness: 0.3
  anchor: 0.7
  shuffle_leans: null
  pool: 12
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
  feed_size: 2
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
  agents: 20
  topic:
    question: Where do you stand, from liberal to conservative?
    labels: [extremely liberal, liberal, slightly liberal, moderate, slightly conservative,
      conservative, extremely conservative]
    first_code: 1
    pairs:
    - [I am a liberal, I am a conservative]
    - [We should raise taxes, We should cut taxes]
    - [We need more government, We need less government]
    claims:
    - [The rich should pay higher taxes, Taxes are far too high]
    - [Government should provide health care for all, Government should stay out of
        health care]
    - [We should welcome more immigrants, We must secure the border]
    - [We need stricter gun control, Gun rights must be protected]
    - [We must do more for the poor, Welfare spending should be cut]
    - [Women and men deserve equal rights, We must defend traditional family values]
    middle: [Both parties have some good ideas, Politicians should compromise more]
    history: gss-ideology
    language: en
  wave: 2018.0
  groups: {}
  population: null
  period: 2014-2018
  persona: a {age}-year-old {group} {sex} with {education}
  personas: []
  switching: 0.0
  sorting: 2.0
  replacement: 0.0
  cohort_drift: 0.0
  cohort_gain: 0.0
  cues: {}
  interventions:
  - kind: rerank
    at: 1.0
    until: null
    group: null
    where: null
    most_connected: null
    share: 1.0
    draw: 0
    ranker: chronological
    options: {}
evaluation:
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
