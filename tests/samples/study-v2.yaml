%YAML 1.2
---
format_version: 2
simulator: {seed: 1, steps: 12, replicates: 1, workers: 1, start: 0.0, step_length: 1.0, time_unit: month, record: everything}
model:
  mind: coded
  language: smollm3-3b
  prompting: null
  frame:
    feed: "Posts I liked:\n{posts}\n\n"
    speaker: 'As {persona}, I wrote: "'
    member: a {group} voter
    author: "I am {persona}.\n"
    writer: "Opinion: {claim}.\nA short tweet that argues for this opinion: \""
  chat:
    judge: "One camp holds views such as these: {view}\nJudging by the post below, does its author probably belong to this camp? Answer yes or no.\nPost: \"{post}\""
    feed: "One camp holds views such as these: {view}\nTaken together, do the posts below mostly come from this camp? Answer yes or no.\n{posts}"
    persona: "View: {view}\nIs the following person likely to hold this view? Answer yes or no.\nPerson: {persona}"
    writer: "Write a social media post of one short sentence, in your own words, as an ordinary person who holds this view. No hashtags. Give only the post.\nView: {claim}"
environment: {world: commons, contributors: 0.2, motive: 1.0, devotion: 0.05, ageing: 0.1, training: 0.2, convenience: 0.1, choosiness: 6.0, switching: 0.3}
scenario:
  agents: 20
  topic:
    question: Where do you stand, from liberal to conservative?
    labels: [extremely liberal, liberal, slightly liberal, moderate, slightly conservative, conservative, extremely conservative]
    first_code: 1
    pairs:
    - [I am a liberal, I am a conservative]
    - [We should raise taxes, We should cut taxes]
    - [We need more government, We need less government]
    claims:
    - [The rich should pay higher taxes, Taxes are far too high]
    - [Government should provide health care for all, Government should stay out of health care]
    - [We should welcome more immigrants, We must secure the border]
    - [We need stricter gun control, Gun rights must be protected]
    - [We must do more for the poor, Welfare spending should be cut]
    - [Women and men deserve equal rights, We must defend traditional family values]
    middle: [Both parties have some good ideas, Politicians should compromise more]
    history: gss-ideology
    language: en
  wave: null
  groups: {}
  population: us-adults
  period: 2014-2018
  persona: a {age}-year-old {group} {sex} with {education}
  personas: []
  interventions: []
evaluation:
  claim:
    target: ""
    mechanisms: {readers: People take their questions to whichever source answers best with least effort., contributors: Volunteers write for an audience., ai: A model is only as up to date as the text that it is trained on.}
    evidence: {}
  probes: {}
  priors: {}
  posterior: {}
  bank: 32
  draws: 100
  discrepancy: 0.2
  learned: false
  fixed: []
  narratives: 6
  follow: {}
  embedder: Xenova/all-MiniLM-L6-v2
